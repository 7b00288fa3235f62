import pytest
from typer.testing import CliRunner

import jointcausal as jc
from jointcausal.cli import app


@pytest.fixture
def discover(tmp_path):
    def run(text, *options, encoding="utf-8"):
        (tmp_path / "t.csv").write_text(text, encoding)
        command = ["discover", str(tmp_path / "t.csv"), "--method", "fges", "--out", str(tmp_path / "r.json")]
        assert CliRunner().invoke(app, [*command, *options], catch_exceptions=False).exit_code == 0
        return jc.load(tmp_path / "r.json")

    return run


@pytest.mark.parametrize(
    ("options", "gaps"),
    [
        ("--missing -9,2", [10, 20]),
        ("--missing a=2 --missing a=3", [20, 0]),
        ("--missing -9 --missing b=c=1,2", [0, 30]),
    ],
)
def test_missing(options, gaps, discover):
    text = "a,b=c\n" + "".join(f"{row % 6},{[-9, 1, 2, 3, 4, 5][row // 10]}\n" for row in range(60))
    assert discover(text, "--types", "discrete", *options.split()).types.gaps.tolist() == gaps


def test_layout(clinic, discover):
    text = "Łódź\n" + clinic.rename(columns={"sex": "płeć"}).to_csv(index=False, sep=":", lineterminator="\n")
    result = discover(
        text, *["--sep", ":", "--encoding", "cp1250"], "--header=2", "--skip-lines=3-5,9", encoding="cp1250"
    )
    assert "płeć" in result.labels and result.n_rows == 396
    assert discover("a,x\n" + "b,y\nb,z\nc,z\n" * 9, "--no-header").n_rows == 28


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--missing agee=0", "Did you mean 'age'"),
        ("--missing age=", "--missing takes"),
        ("--skip-lines 5-2", "--skip-lines takes"),
        ("--header 1 --no-header", "not both"),
        ("--sheet Data", "sheet does not apply"),
    ],
)
def test_faulty_options(options, message, clinic, discover):
    with pytest.raises(jc.InputError, match=message):
        discover(clinic.to_csv(index=False), *options.split())

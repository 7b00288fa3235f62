import copy
import json
import random
import subprocess
import sys

import pytest

from jointcausal import InputError, psl
from jointcausal.cli.psl import psl as command

CONFIG = {
    "rules": ["3: Near(A, B) & Wet(A) -> Wet(B) ^2", "1: !Wet(A) ^2"],
    "predicates": {
        "Near/2": {"observations": ["near.txt"], "types": ["UniqueStringID", "UniqueStringID"]},
        "Wet/1": {"observations": [["a", 1]], "targets": {"all": ["wet.txt"], "infer": [["d"]]}},
    },
    "options": {"admmreasoner.stepsize": 0.1, "runtime.log.level": "INFO"},
}
EXPECTED = {'"b"': 0.75, "NA": 0.375, "d": 0}


@pytest.fixture
def run(tmp_path):
    """Run a configuration, with some data files changed, and return the values of Wet."""

    def run(config=CONFIG, near='a\t"b"\t1\na\tNA\t0.5\n', **changes):
        (tmp_path / "near.txt").write_bytes(near if isinstance(near, bytes) else near.encode())
        (tmp_path / "wet.txt").write_text('"b"\nNA\n')
        text = config if isinstance(config, str) else json.dumps(config | changes if changes else config)
        (tmp_path / "config.json").write_text(text)
        command(tmp_path / "config.json", tmp_path / "out")
        lines = (tmp_path / "out" / "WET.txt").read_text().splitlines()
        return {name: round(float(value), 3) for name, value in (line.split("\t") for line in lines)}

    return run


def wet(**fields):
    return CONFIG["predicates"] | {"Wet/1": CONFIG["predicates"]["Wet/1"] | fields}


def test_the_command_prints_or_writes_and_shows_no_traceback(run, tmp_path):
    assert run() == EXPECTED
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["WET.txt"]
    call = [sys.executable, "-m", "jointcausal", "psl"]
    printed = subprocess.run([*call, tmp_path / "config.json"], capture_output=True, text=True, check=True)
    assert printed.stdout.splitlines()[2] == "WET('d') = 0.0"
    failed = subprocess.run([*call, tmp_path / "none.json"], capture_output=True, text=True)
    assert failed.returncode == 1 and failed.stderr.startswith("error: cannot read")


def test_files_as_people_save_them(run, tmp_path):
    assert run(near='\ufeff\r\na \t"b"\t1\t\r\n\r\n a\tNA\t.5') == EXPECTED
    (tmp_path / "model.psl").write_text("\n".join(CONFIG["rules"]))
    text = json.dumps(CONFIG | {"rules": "model.psl"}, indent=1).replace("\n  }", ", # why\n  }")
    assert run(f'\ufeff// a model\n/* of "rain" */{text}') == EXPECTED


def test_options_that_change_the_answer_are_honoured(run):
    hard = [*CONFIG["rules"], "Wet('d') = 1 ."]
    assert run(rules=hard)["d"] == 1
    relaxed = {"inference.relax": True, "inference.relax.multiplier": 1}
    assert run(rules=hard, infer={"options": relaxed})["d"] == 0.75
    with pytest.raises(InputError, match=r"needs Wet\('z'\)"):
        run(near="a\tz\na\tNA\n")
    assert run(near="a\tz\na\tNA\n", options={"pam.throw": "false"})["NA"] == 0.75


def test_integer_identifiers_are_numbers(run):
    predicates = {"Wet/1": {"targets": [[10], ["02"]]}}
    rules = ["1: Wet(A) = 1 ^2", "Wet(A) & Wet(B) & A % B -> !Wet(A) ."]
    assert run(rules=rules, predicates=predicates, options={"runtime.db.intids": True}) == {
        "10": 0.8,
        "2": 0.6,
    }


def test_learning_writes_the_rules_and_inference_uses_them(run, tmp_path):
    truth = {"learn": [['"b"', 1], ["NA", 0.5]]}
    values = run(predicates=wet(truth=truth), rules=["3: Near(A, B) & Wet(A) -> Wet(B) ^2 # kept", "1: !Wet(A) ^2"])
    text = (tmp_path / "out" / "learned.psl").read_text()
    spread, prior = (rule.weight for rule in psl.parse(text))
    assert "# kept" in text and spread > 20 * prior
    assert values['"b"'] == pytest.approx(spread / (spread + prior), abs=1e-3)


def test_an_unknown_evaluator_is_refused(run):
    with pytest.raises(InputError, match="DiscreteEvaluator"):
        run(predicates=wet(evaluations=["Discreet"]))


def test_a_result_never_replaces_an_input(run, tmp_path):
    run()
    before = (tmp_path / "out" / "WET.txt").read_text()
    with pytest.raises(InputError, match="is an input"):
        run(predicates=wet(targets=["out/WET.txt"]))
    assert (tmp_path / "out" / "WET.txt").read_text() == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"options": {"inference.skip": True}}, "options.inference.skip: this value is not supported"),
        ({"options": {"pam.trhow": False}}, "not supported.*Did you mean 'pam.throw'"),
        (
            {"options": {"runtime.learn": True, "runtime.learn.method": "GridSearch"}},
            "learn.method: this value",
        ),
        ({"learn": {"options": {"gradientdescent.l2regularization": 1}}}, "l2regularization: this option"),
        ({"predicates": wet(target=[])}, "predicates.Wet/1: the key 'target'.*Did you mean 'targets'"),
        ({"predicates": wet(targets=["nowhere.txt"])}, r"targets\[0\]: there is no file"),
        ({"predicates": wet(targets=[["a", 1, 1]])}, r"targets\[0\]: expected 1 argument"),
        ({"predicates": wet(types=["UniqueIntID"])}, r"wet.txt, line 1: argument 1 is not a whole number"),
        ({"predicates": {"../Wet/1": {}}}, "a predicate's name"),
        ({"rules": ["1: !Wet(A)", "1: !Wett(A)"]}, r"rules\[1\], line 1, column 5: unknown predicate Wett"),
        ({"near": "a\tNA\t1\n\na\tNA,b\t0,5\n"}, "near.txt, line 3: the value is not a number"),
        ({"near": "a\tNA\t1\na\td\n"}, "near.txt, line 2: expected 2 arguments"),
        ({"near": "a,NA\n"}, "near.txt, line 1: expected 2 arguments"),
        ({"near": "a\tNA\na\tb\tc\td\te\tf\n"}, "near.txt, line 2: expected 2 arguments"),
        ({"near": "a\tb\n".encode("utf-16")}, "near.txt is not UTF-8"),
        ({"config": '{"rules": [],\n "rules": []}'}, "'rules' appears twice"),
        ({"config": '{"rules": []\n "predicates": {}}'}, "line 2, column 2: not valid JSON"),
        ({"config": "[" * 100_000}, "nested more than 20 deep"),
    ],
)
def test_faults_are_located(run, changes, message):
    with pytest.raises(InputError, match=message):
        run(**changes)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_mangled_configurations_run_or_give_an_input_error(run):
    rng, refused = random.Random(0), 0
    junk = [
        None,
        True,
        -1,
        1e300,
        "",
        ".",
        "x" * 5000,
        "\0",
        "\ud800",
        "wet.txt",
        [],
        {},
        [[]],
        [[[]]],
        [None],
        {"all": 3},
    ]
    keys = [
        "learn",
        "infer",
        "truth",
        "arity",
        "types",
        "force-open",
        "options",
        "rules",
        "P/0",
        "Wet/2",
        "pam.throw",
    ]
    for _ in range(400):
        config = inner = copy.deepcopy(CONFIG)
        while True:
            key = rng.choice(list(inner)) if isinstance(inner, dict) else rng.randrange(len(inner))
            if not isinstance(inner[key], dict | list) or rng.random() < 0.25:
                break
            inner = inner[key]
        inner[rng.choice(keys) if isinstance(inner, dict) and rng.random() < 0.5 else key] = rng.choice(junk)
        text = json.dumps(config)
        if rng.random() < 0.2:
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice('{}[]",:/\\#') + text[at + 1 :]
        try:
            run(text)
        except InputError as error:
            assert "config.json" in str(error) or ".txt" in str(error), text
            refused += 1
    assert 200 < refused < 390

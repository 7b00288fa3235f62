"""Write clinic.csv, the made-up study of the manual. A gram of salt a day adds 1.5 to the blood pressure."""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 1500
random = np.random.default_rng(1)


def noise(deviation):
    return random.normal(0, deviation, ROWS)


def happens(log_odds):
    return log_odds + random.logistic(size=ROWS) > 0


age, male = random.normal(55, 11, ROWS).round(), happens(0)
smoker = happens(-1.3 + 0.9 * male)
exercise = 1 + np.digitize(-(age - 55) / 12 + random.logistic(size=ROWS), [-2, -0.7, 0.7, 2])
salt = 9 - 0.5 * (exercise - 3) + 1.2 * male + noise(1.6)
bmi = 27 - 1.1 * (exercise - 3) + noise(3.2)
pressure = 118 + 1.5 * (salt - 9) + 0.9 * (bmi - 27) + 12 * np.logaddexp(0, (age - 55) / 7) + noise(9)
crp = np.exp(0.3 + 0.09 * (bmi - 27) + 0.5 * smoker + noise(0.6))
stroke = happens(-2.6 + 0.05 * (pressure - 130) + 0.9 * smoker)
visits = random.poisson(random.gamma(4, np.exp(0.7 + 0.9 * stroke + 0.02 * (age - 55)) / 4))

table = pd.DataFrame(
    {
        "patient_id": 1001 + np.arange(ROWS),
        "age": age.astype(int),
        "sex": np.where(male, "male", "female"),
        "smoker": np.where(smoker, "yes", "no"),
        "exercise": np.where(random.random(ROWS) < 0.03, -9, exercise),
        "salt": np.where(random.random(ROWS) < 0.05, np.nan, salt.round(1)),
        "bmi": bmi.round(1),
        "pressure": pressure.round().astype(int),
        "crp": crp.round(2),
        "stroke": np.where(stroke, "yes", "no"),
        "visits": visits,
    }
)
table.to_csv(Path(__file__).with_name("clinic.csv"), index=False)

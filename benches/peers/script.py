"""A user's script in place of our commands: ROWS MODEL fits, and ROWS MODEL OUT predicts."""

import sys

import lightgbm
import pandas as pd

from benches.peers.boosting import early_stopped

if __name__ == "__main__":
    rows, model, *out = sys.argv[1:]
    X = pd.read_csv(rows)
    y = X.pop("y")
    if out:
        pd.Series(lightgbm.Booster(model_file=model).predict(X)).to_csv(out[0], index=False)
    else:
        early_stopped(X, y).booster_.save_model(model)

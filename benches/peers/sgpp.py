"""SG++'s least squares, as a script for an environment of its own: pysgpp needs NumPy 1.

Arguments: an .npz file with T, y and test, the level, and an .npy file for the predictions.
Prints the seconds and the iterations of the fit.
"""

import sys
import time

import numpy as np
import pysgpp

# It needs hundreds of steps, of seconds each, so its time here is a lower bound.
MOST_STEPS = 3
TOLERANCE = 1e-10


def main(source: str, level: str, target: str) -> None:
    data = np.load(source)
    T, y = pysgpp.DataMatrix(data["T"]), pysgpp.DataVector(data["y"])
    start = time.perf_counter()
    grid = pysgpp.Grid.createLinearBoundaryGrid(T.getNcols(), 1)
    grid.getGenerator().regular(int(level))
    identity = pysgpp.createOperationIdentity(grid)
    system = pysgpp.DMSystemMatrix(grid, T, identity, 0.0)
    rhs, coefficients = (pysgpp.DataVector(grid.getSize(), 0.0) for _ in range(2))
    system.generateb(y, rhs)
    solver = pysgpp.ConjugateGradients(MOST_STEPS, TOLERANCE)
    solver.solve(system, coefficients, rhs, False, False, -1.0)
    print(time.perf_counter() - start, solver.getNumberIterations())
    test = pysgpp.DataMatrix(data["test"])
    predictions = pysgpp.DataVector(test.getNrows())
    pysgpp.createOperationMultipleEval(grid, test).mult(coefficients, predictions)
    np.save(target, predictions.array())


if __name__ == "__main__":
    main(*sys.argv[1:])

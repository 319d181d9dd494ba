import numpy as np

from newscrawl.extraction.body.model import Forest, Tree


def test_each_row_gets_the_leaves_that_its_values_lead_to() -> None:
    #  x0 > 1 ? (x1 > 5 ? 3 : 2) : -1,  plus  x1 > 0 ? 0.5 : 0
    forest = Forest(
        [Tree([(0, 1, 0b001), (1, 5, 0b010)], [-1000, 2000, 3000]), Tree([(1, 0, 1)], [0, 500])]
    )
    rows = np.array([[1, 0], [1, 9], [2, 5], [2, 6]] * 200, np.float32)
    chances = forest.probabilities(rows)
    assert np.allclose(np.log(chances / (1 - chances)), [-1, -0.5, 2.5, 3.5] * 200)

"""Our own code for indexing, held to numpy's."""

import numba
import numpy as np
import pytest

from cluegym.envs.machinery.pipeline import Pipeline

STRUCT = np.dtype([("flag", np.bool_), ("grid", np.int16, (3, 5)), ("weight", np.float64)], align=True)
CUBE = np.arange(4 * 6 * 10, dtype=np.int32).reshape(4, 6, 10)


def compiled(function):
    return numba.njit(pipeline_class=Pipeline, _nrt=False)(function)


def shuffle(cube, out, first, second):
    plane, line = cube[first], cube[first, second]
    out[0], out[1], out[2], out[3] = cube[first, second, -1], plane[second, 2], line[-2], line[1:][0]
    out[4], out[5], out[6], out[-1] = plane.size, len(line), plane.itemsize, plane.strides[0]
    plane[second, 0] = 1000
    cube[0, -1, second] = -5


def copy_structs(structs, row):
    structs[1].grid[row, -1] = 7
    structs[0] = structs[1]
    structs[2] = structs[2]
    structs[0].grid[row][1] += structs[2].grid.size


@pytest.mark.parametrize("arrange", [np.copy, np.asfortranarray, lambda cube: cube.copy()[::-1, 1::2, ::3]])
@pytest.mark.parametrize("index", [(1, 2), (-1, -3), (np.uint8(3), np.int8(-1))])
def test_arrays_of_any_layout_are_indexed_as_numpy_does(arrange, index):
    results = []
    for function in shuffle, compiled(shuffle):
        cube, out = arrange(CUBE), np.zeros(8)
        function(cube, out, *index)
        results.append((cube.tolist(), out.tolist()))
    assert results[0] == results[1]


def test_structs_are_copied_whole_and_their_arrays_are_views():
    results = []
    for function in copy_structs, compiled(copy_structs):
        structs = np.zeros(3, STRUCT).view(np.recarray)
        structs[1] = True, np.arange(15).reshape(3, 5), 0.5
        function(structs, -2)
        results.append([structs[name].tolist() for name in STRUCT.names])
    assert results[0] == results[1]

"""Search once, and then again in a worker. That is forked, unless an argument names another way to start it."""

import multiprocessing
import sys

import faiss
import numpy

points = numpy.random.default_rng(0).random((2000, 32), dtype="float32")
index = faiss.IndexFlatL2(32)
index.add(points)


def search():
    return index.search(points[:200], 5)


if __name__ == "__main__":
    search()
    with multiprocessing.get_context([*sys.argv, "fork"][1]).Pool(1) as pool:
        pool.apply_async(search).get(timeout=10)

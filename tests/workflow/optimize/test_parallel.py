import gc
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from tests.support.tiny import entities

PATIENCE_SECONDS = 120


@pytest.fixture
def two_threads():
    """With one thread there is no pool for a child to wait on."""
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)


def annotate(nlp, sentences, **options):
    return [entities(doc) for doc in nlp.pipe(sentences, **options)]


def annotate_in_child(nlp, sentences, results):
    found = annotate(nlp, sentences)
    gc.collect()
    results.put(found)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_agrees_after_the_parent_has_predicted(
    optimized, component, sentences, two_threads, method
):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"This platform cannot {method}.")
    if method == "spawn" and component != "linear_ner":
        pytest.skip("Spawning is slow, and all components have the same encoder.")
    expected = annotate(optimized, sentences)
    context = multiprocessing.get_context(method)
    results = context.Queue()
    child = context.Process(target=annotate_in_child, args=(optimized, sentences, results))
    child.start()
    try:
        assert results.get(timeout=PATIENCE_SECONDS) == expected
    finally:
        child.kill()
        child.join()
    assert annotate(optimized, sentences) == expected


def test_threads_copies_and_batches_agree(optimized, sentences):
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(lambda text: entities(optimized(text)), sentences))
    assert any(threaded)
    assert annotate(optimized, sentences) == threaded
    assert annotate(pickle.loads(pickle.dumps(optimized)), sentences, batch_size=7) == threaded

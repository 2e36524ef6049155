import itertools
import threading
import time

import pytest

from bhava.parallel import ordered_map


def test_results_keep_their_order_and_input_is_read_a_bounded_way_ahead():
    def work(item):
        time.sleep(0.02 * (item % 3 == 0))
        return item

    endless = itertools.count()
    assert list(itertools.islice(ordered_map(work, endless, 3), 20)) == list(range(20))
    assert next(endless) <= 20 + 4 * 3


def test_an_error_arrives_in_its_place():
    results = ordered_map(lambda item: 1 / item, [1, 2, 0, 4], 2)
    assert [next(results), next(results)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_maps_inside_a_map_share_their_threads():
    def inner(_):
        time.sleep(0.002)
        return threading.current_thread()

    found = ordered_map(lambda _: set(ordered_map(inner, range(8), 4)), range(12), 4)
    assert 1 < len(set().union(*found)) <= 4


def test_bad_files_get_records_and_the_batch_goes_on(recognizer, speech, tmp_path):
    (tmp_path / "none").mkdir()
    (tmp_path / "empty.wav").touch()
    inputs = [tmp_path / "none", tmp_path / "empty.wav", tmp_path / "gone.wav", "x" * 5000, "a\0.wav", speech]
    results = list(recognizer.predict_many(inputs))
    assert [result.file for result in results] == list(map(str, inputs))
    causes = ["holds no audio", "is empty", "No such file", "too long", "null"]
    for result, cause in zip(results, causes, strict=False):
        assert (result.status, result.label) == ("error", None) and cause in result.error
    assert results[-1].status == "ok"

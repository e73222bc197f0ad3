import numpy as np
import pytest

from crosscurrent.models.clock import DAY, StreamClock

START = 1_700_000_000.0
HOUR = np.linspace(0, 3600, 200)


@pytest.mark.parametrize("days", [3, 30, 365, -365])
@pytest.mark.parametrize("wild", [1, 10, 40])
def test_a_few_wild_dates_alone_in_their_round_move_nothing(days, wild):
    clock = StreamClock()
    clock.advance(START + HOUR)
    assert clock.advance(START + days * DAY + HOUR[:wild]) < 3600
    clock = StreamClock(clock.state())
    clock.advance(START + 3600 + HOUR)
    assert clock.now == pytest.approx(START + 7200, abs=60)


def test_a_run_that_begins_with_wild_dates_recovers():
    clock = StreamClock()
    clock.advance(START + 365 * DAY + HOUR[:10])
    clock.advance(START + HOUR)
    assert clock.now == pytest.approx(START + 3600, abs=60)


def test_a_real_pause_is_believed_once_most_documents_show_it():
    clock = StreamClock()
    clock.advance(START + HOUR)
    passed = sum(clock.advance(START + 30 * DAY + HOUR[first : first + 10]) for first in range(0, 60, 10))
    assert passed == pytest.approx(30 * DAY, abs=3600)

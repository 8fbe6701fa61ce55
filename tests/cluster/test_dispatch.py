"""Which job goes where, on made-up nodes. No Ray is started, and nothing is trained."""

from collections import Counter
from contextlib import ExitStack
from itertools import count
from unittest import mock

import pytest

from platform.execute.placement import Placement
from platform.execute.ray import waiting
from platform.execute.ray.capacity import Capacity, Demand
from platform.execute.ray.dispatch import GRACE_SECONDS, LINGER_SECONDS, ONE_CPU, Dispatcher
from platform.search.plan import search_window
from tests.helpers import planned
from trainables.base.errors import BadInput
from trainables.base.gpu import GpuCheck
from trainables.jobs.outcome import Outcome

QUARTER, CARD = Demand(1, 0.25), Demand(1, 1)
SMALL = {"method": "plain", "encoder": "summary", "end_to_end": True, "lr": {"log": [0.001, 0.01]}}
LSTM = SMALL | {"encoder": "lstm"}
DONE = Outcome(error="a stand-in, which has no results")
TRIAL_IDS = map(str, count())


@pytest.fixture
def dispatcher_for(tmp_path):
    def make(methods, nodes, possible=(), cpus=None, gpus_per_trial=None):
        space = {"data": {"rows": 600}, "sampler": "random", "trials": 80, "seeds": 1, "methods": methods}
        plan, data = stack.enter_context(planned(space, tmp_path / next(TRIAL_IDS)))
        capacity = Capacity(None if possible is None else list(possible), cpus, lambda: nodes)
        return Dispatcher(plan, capacity, Placement(plan, data, gpus_per_trial))

    with ExitStack() as stack:
        yield make


def fill(dispatcher):
    """Hand out all that there is room for, and place it as Ray would on one node. Counts what runs."""
    for _ in range(2):  # placing makes room for spare jobs
        while dispatcher.next(next(TRIAL_IDS)):
            pass
        for one in dispatcher.out.values():
            requests = [other.request for other in dispatcher.out.values() if other.placed or other is one]
            one.placed = any(
                sum(r.cpus for r in requests) <= node["CPU"] and sum(r.gpus for r in requests) <= node.get("GPU", 0)
                for node in dispatcher.capacity.alive
            )
    return Counter(one.request for one in dispatcher.out.values() if one.placed)


def first(dispatcher, request):
    return next(trial for trial, one in dispatcher.out.items() if one.request == request and one.placed)


def test_a_mixed_study_fills_the_cpus_and_the_card(dispatcher_for):
    dispatcher = dispatcher_for({"small": SMALL, "lstm": LSTM}, [{"CPU": 64, "GPU": 1}])
    assert fill(dispatcher) == {QUARTER: 4, ONE_CPU: 60}
    assert all((one.job.settings["encoder"] == "lstm") == (one.request == QUARTER) for one in dispatcher.out.values())
    dispatcher.record(first(dispatcher, ONE_CPU), DONE, {})
    assert fill(dispatcher) == {QUARTER: 4, ONE_CPU: 60}


def test_small_trials_take_every_cpu_unless_gpus_are_demanded(dispatcher_for, capsys):
    nodes = [{"CPU": 64, "GPU": 1}]
    assert fill(dispatcher_for({"small": SMALL}, nodes)) == {ONE_CPU: 64}
    assert "too small to gain from a GPU" in capsys.readouterr().err
    assert fill(dispatcher_for({"small": SMALL}, nodes, gpus_per_trial=0.5)) == {Demand(1, 0.5): 2}
    assert fill(dispatcher_for({"lstm": LSTM}, nodes, gpus_per_trial=0)) == {ONE_CPU: 64}


def test_a_search_on_few_gpus_still_learns_on_a_large_machine(dispatcher_for):
    dispatcher = dispatcher_for({"small": SMALL, "lstm": LSTM}, [{"CPU": 64, "GPU": 1}])
    for search in dispatcher.plan.all_searches:
        search.propose = mock.Mock(wraps=search.propose)
    fill(dispatcher)
    windows = [search.propose.call_args.args[0] for search in dispatcher.plan.all_searches]
    assert windows == [search_window(64), search_window(4)]


def test_a_card_that_does_not_work_is_reported_once_and_no_longer_asked_for(dispatcher_for, capsys):
    dispatcher = dispatcher_for({"lstm": LSTM}, [{"CPU": 16, "GPU": 1}])
    assert fill(dispatcher) == {QUARTER: 4}
    for _ in range(4):
        dispatcher.checked(GpuCheck(False, "the driver is too old"))
    assert capsys.readouterr().err.count("the driver is too old") == 1
    assert fill(dispatcher) == {QUARTER: 4, ONE_CPU: 12}


@pytest.mark.parametrize(("memory", "alone"), [("gpu", CARD), ("main", Demand(8, 0.25))])
def test_out_of_memory_is_tried_once_more_alone(memory, alone, dispatcher_for):
    dispatcher = dispatcher_for({"lstm": LSTM}, [{"CPU": 8, "GPU": 1}])
    fill(dispatcher)
    trial, too_large = first(dispatcher, QUARTER), Outcome(error="out of memory", out_of_memory=memory)
    name = dispatcher.out[trial].job.name
    dispatcher.record(trial, too_large, {})
    assert name not in dispatcher.plan.run.trials
    for _ in range(4):  # its neighbours end, and nothing takes their place
        assert alone not in fill(dispatcher)
        dispatcher.record(first(dispatcher, QUARTER), DONE, {})
        assert dispatcher.should_release(QUARTER, 0)
    assert fill(dispatcher) == {alone: 1}
    dispatcher.record(first(dispatcher, alone), too_large, {})
    assert dispatcher.plan.run.trials[name].error == "out of memory"
    assert fill(dispatcher) == {QUARTER: 4}


@pytest.mark.parametrize(("cause", "deaths"), [("OutOfMemoryError: the node is low on memory", 1), ("killed", 3)])
def test_a_job_whose_worker_is_killed_gets_the_node_to_itself(cause, deaths, dispatcher_for):
    dispatcher = dispatcher_for({"small": SMALL}, [{"CPU": 4}])
    for _ in range(deaths):
        assert dispatcher.next("trial").request == ONE_CPU
        dispatcher.lost("trial", cause)
    assert dispatcher.next("trial").request == Demand(4)


def test_an_idle_actor_is_kept_unless_it_is_in_the_way(dispatcher_for):
    dispatcher = dispatcher_for({"lstm": LSTM}, [{"CPU": 8, "GPU": 1}])
    fill(dispatcher)
    assert not dispatcher.should_release(ONE_CPU, GRACE_SECONDS + 1)  # the waiting job lacks a card, not a CPU
    assert dispatcher.should_release(ONE_CPU, LINGER_SECONDS + 1)
    dispatcher.out[first(dispatcher, QUARTER)].placed = False
    assert dispatcher.should_release(ONE_CPU, GRACE_SECONDS + 1)


@pytest.mark.parametrize("head", [{"CPU": 0}, {"CPU": 2}])
def test_the_options_state_the_demand_on_a_cluster_of_unknown_size(head, dispatcher_for):
    dispatcher = dispatcher_for({"small": SMALL}, [head], possible=None, cpus=32, gpus_per_trial=0.25)
    assert not fill(dispatcher)
    assert [one.request for one in dispatcher.out.values()] == [QUARTER] * 32
    unstated = dispatcher_for({"lstm": LSTM}, [head], possible=None)
    fill(unstated)
    assert {one.request for one in unstated.out.values()} == {ONE_CPU} and len(unstated.out) > head["CPU"]


def test_cpus_caps_what_runs_on_a_larger_cluster(dispatcher_for):
    assert fill(dispatcher_for({"small": SMALL, "lstm": LSTM}, [{"CPU": 64, "GPU": 1}], cpus=6)).total() == 6


def test_what_no_node_can_give_is_refused(dispatcher_for):
    with pytest.raises(BadInput, match="--gpus-per-trial 0 to use CPUs"):
        dispatcher_for({"small": SMALL}, [{"CPU": 0}], possible=[{"CPU": 8}], gpus_per_trial=0.5)
    with pytest.raises(BadInput, match="a CPU"):
        dispatcher_for({"small": SMALL}, [{"CPU": 0}])


def said_at(dispatcher, capsys, seconds):
    """The messages of that many seconds, by the second in which each came."""
    now, said = 0, {}
    watch = waiting.Waiting(dispatcher, lambda: now)
    capsys.readouterr()
    while (now := now + 1) < seconds:
        watch.update()
        if text := capsys.readouterr().err:
            said[now - 1] = text
    return said


def test_waiting_is_never_silent(dispatcher_for, capsys, monkeypatch):
    monkeypatch.setattr(waiting, "launcher_file", lambda: {"provider": {"type": "aws"}})
    empty = dispatcher_for({"lstm": LSTM}, [{"CPU": 0}], possible=[{"CPU": 4, "GPU": 1}])
    fill(empty)
    said = said_at(empty, capsys, 2000)
    assert list(said) == [10, 20, 40, 80, 160, 320, 640, 1240, 1840]
    assert "a node with 1 CPU and 0.25 GPU" in said[10] and "quota for spot" in said[10]

    short = dispatcher_for({"small": SMALL}, [{"CPU": 2}], possible=None, cpus=8)
    fill(short)
    assert "more nodes" in said_at(short, capsys, 200)[120]
    taken = dispatcher_for({"small": SMALL}, [{"CPU": 2}], possible=None)
    taken.next("never placed")
    assert "other work is holding it" in said_at(taken, capsys, 20)[10]
    busy = dispatcher_for({"small": SMALL}, [{"CPU": 2}], possible=None)
    fill(busy)
    assert not said_at(busy, capsys, 1000)

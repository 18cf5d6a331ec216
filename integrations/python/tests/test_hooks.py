"""What an engine does to its characters between frames."""

from concurrent.futures import ThreadPoolExecutor

import kinerig
import numpy as np
import pytest

RIG = """<rig version="2">
  <stage name="motion">
    <random id="offset" max="10"/>
    <clip id="walk" clip="walk" loop="true" root-motion="true" start="offset"><event name="step" time="0.5s"/></clip>
    <set-pose pose="walk"/>
  </stage>
  <stage name="feet" lod="0"><foot-ik/></stage>
</rig>"""


@pytest.fixture(scope="module")
def walker(model):
    return kinerig.Rig(kinerig.Document(RIG), model.skeleton, clips=model.clips)


def test_two_footsteps_in_a_frame_are_two_events(walker, model):
    character = kinerig.Instance(walker)
    cycle = model.clips["walk"].duration
    character.evaluate(2 * cycle)
    first, second = character.timed_events()
    assert (first.name, second.name, character.events()) == ("step", "step", ["step"])
    assert second.time - first.time == pytest.approx(cycle, abs=1e-5)


def test_rollback_sleep_and_a_shift_of_the_origin(walker, rig):
    character, other = kinerig.Instance(walker), kinerig.Instance(walker)
    saved = character.save()
    character.evaluate(0.3)
    character.save_into(saved)
    other.roll_back(saved)
    other.set_asleep(True)
    other.evaluate(5)
    assert other.is_asleep
    other.set_asleep(False)
    other.shift_origin([512, 0, 0])
    for one in (character, other):
        one.evaluate(0.1)
    shift = character.joint_in_world("toe.L") - other.joint_in_world(walker.skeleton.index("toe.L"))
    np.testing.assert_allclose(shift[:3, 3], [512, 0, 0], atol=1e-3)
    np.testing.assert_array_equal(other.joint_in_model(5), other.model_pose()[5])

    with pytest.raises(ValueError, match="another rig"):
        kinerig.Instance(rig).roll_back(saved)
    with pytest.raises(KeyError, match="toe"):
        other.joint_in_world("toe.l")
    with pytest.raises(IndexError):
        other.joint_in_world(-1)
    with pytest.raises(ValueError, match="shape"):
        other.shift_origin([1, 2])


def test_an_executor_gives_the_crowds_own_bits(walker):
    crowds = [kinerig.Crowd(walker, 21) for _ in range(2)]
    ground = kinerig.Terrain("slope:10")
    steps = np.linspace(0.01, 0.03, 21)
    for crowd in crowds:
        for seed, character in enumerate(crowd):
            character.set_seed(seed)
            character.set_update_interval(1 + seed % 3)
    with ThreadPoolExecutor(3) as pool:
        for _ in range(10):
            crowds[0].evaluate(steps, ground=ground)
            crowds[1].evaluate(steps, ground=ground, executor=pool, jobs=3)
    np.testing.assert_array_equal(*(crowd.local_poses() for crowd in crowds))

    with pytest.raises(RuntimeError, match="shutdown"):
        crowds[1].evaluate(0.1, executor=pool)
    crowds[1].shift_origin([0, 0, 4])
    assert crowds[1][20].update_interval == 3
    assert crowds[1][20].root()[2] == pytest.approx(crowds[0][20].root()[2] - 4)

import numpy as np
import pytest
from scipy.special import log_softmax

from recognition.finetune import best_weights, finetune
from recognition.resnet import STAGES, ResNet
from recognition.weights import first_stages, load_weights
from signals import CyclopathError
from signals.storage import load_arrays, save_arrays


def examples(count, seed):
    """Noise, brighter in the colour that is the class."""
    labels = np.arange(count) % 3
    images = np.random.default_rng(seed).integers(200, size=(count, 3, 16, 16), dtype=np.uint8)
    images[np.arange(count), labels] += 55
    return images, labels


TRAIN, VALIDATION = examples(90, 0), examples(30, 1)


def run(validation=VALIDATION, **options):
    return finetune(
        first_stages(load_weights(), 2),
        TRAIN,
        validation,
        **{"steps": 12, "checks": 2, "device": "cpu"} | options,
    )


@pytest.fixture(scope="module")
def states():
    return list(run())


def test_it_learns_and_its_weights_run(states):
    assert [state["step"] for state in states] == [6, 12]
    assert states[-1]["losses"][1] < states[-1]["losses"][0] < np.log(3)
    features = ResNet(best_weights(states[-1]), "cpu").features(VALIDATION[0])[:, STAGES[1]]
    scores = features @ states[-1]["model/fc.weight"].T + states[-1]["model/fc.bias"]
    assert np.mean(scores.argmax(axis=1) == VALIDATION[1]) > 0.9
    loss = -log_softmax(scores, axis=1)[np.arange(len(scores)), VALIDATION[1]].mean()
    assert loss == pytest.approx(states[-1]["losses"][1], abs=0.005)
    assert best_weights(states[-1]).keys() == first_stages(load_weights(), 2).keys()


def test_the_whole_network_is_tuned_too():
    weights, images = (
        load_weights(),
        np.random.default_rng(0).integers(256, size=(3, 3, 33, 33), dtype=np.uint8),
    )
    (state,) = finetune(weights, (images, np.arange(3)), (images, np.arange(3)), steps=2, checks=1)
    assert all(0 < np.abs(best_weights(state)[name] - weights[name]).max() < np.inf for name in weights)


def test_a_resumed_run_ends_identically(states, tmp_path):
    save_arrays(tmp_path / "state", "checkpoint", 1, states[0], {})
    (resumed,) = run(state=load_arrays(tmp_path / "state", "checkpoint", 1)[0])
    assert resumed.keys() == states[-1].keys()
    assert all(np.array_equal(resumed[name], array) for name, array in states[-1].items())
    assert [state["step"] for state in run(state=resumed)] == [12]


def test_validation_chooses_the_weights_and_trains_nothing(states):
    first, last = run(validation=(VALIDATION[0], (VALIDATION[1] + 1) % 3))
    np.testing.assert_array_equal(last["model/bn1.running_mean"], states[-1]["model/bn1.running_mean"])
    np.testing.assert_array_equal(best_weights(last)["conv1.weight"], first["model/conv1.weight"])
    assert not np.array_equal(last["model/conv1.weight"], first["model/conv1.weight"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": 0}, "steps"),
        ({"validation": (TRAIN[0][..., :8], TRAIN[1])}, "at least 9"),
        ({"validation": (VALIDATION[0], TRAIN[1])}, "90 labels"),
    ],
)
def test_bad_input_is_refused(options, cause):
    with pytest.raises(CyclopathError, match=cause):
        next(run(**options))

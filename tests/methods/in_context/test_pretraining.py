import numpy as np
import pytest
import torch

from core import IDATLabError, load_model, pretrain
from core.methods.in_context.problems import FAMILIES, GP_LENGTH, GP_SD, NOISE_LAWS, Problem
from core.methods.in_context.risk import baseline_losses, prompt_losses, validation_prompts
from core.methods.in_context.trained.initial_weights import start_at_random
from core.methods.in_context.trained.learner import Learner
from core.methods.in_context.trained.muon import Muon
from core.methods.in_context.trained.plan import Architecture, PretrainingPlan
from core.methods.in_context.trained.pretrained import load_pretrained, shipped
from core.methods.in_context.trained.pretraining import pretrain_on, training_prompts
from core.methods.in_context.trained.prior import broad_prompt
from core.methods.in_context.transformer import InContextBlock, embed, read

EASY = Problem(family="gp", n=32)


def random_block(attention):
    torch.manual_seed(0)
    block = InContextBlock(5, 7, attention).double().requires_grad_(False)
    for weight in block.parameters():
        weight.normal_(0, 0.4)
    return block, torch.randn(2, 9, 5, dtype=torch.float64)


def test_two_relu_heads_make_a_linear_one():
    linear, z = random_block("linear")
    relu, _ = random_block("relu")
    for name, sign in (("Q", -1), ("K", 1), ("V", -1)):
        weight = getattr(linear, name)
        getattr(relu, name).copy_(torch.cat([weight, sign * weight], dim=1))
    torch.testing.assert_close(linear.attend(z), z + z @ linear.Q @ (z @ linear.K).mT @ z @ linear.V)
    for context in (None, 6):
        torch.testing.assert_close(relu.attend(z, context), linear.attend(z, context))


def test_softmax_attention_averages_the_examples():
    block, z = random_block("softmax")
    weights = (z @ block.Q @ (z[:, :6] @ block.K).mT).softmax(dim=-1)
    torch.testing.assert_close(block.attend(z, 6), z + weights @ z[:, :6] @ block.V)


@pytest.mark.parametrize("d", [1, 2])
def test_a_shipped_transformer_is_one_of_definition_2_3(d):
    prompt = broad_prompt(np.random.default_rng(0), d, n=50, queries=8)
    plain = shipped(d).learner.in_class(50)
    # Each query gets a prompt of its own, with a copy of the examples.
    x = torch.tensor(prompt.x).expand(8, 50, d)
    y = torch.tensor(prompt.y).expand(8, 50)
    z = embed(x, y, torch.tensor(prompt.queries)[:, None], plain.width)
    with torch.no_grad():
        one_at_a_time = read(plain(z), 50, d)[:, 0]
    np.testing.assert_allclose(one_at_a_time, shipped(d).predict(prompt.x, prompt.y, prompt.queries), atol=1e-4)


@pytest.mark.parametrize(("d", "n"), [(1, 20), (1, 200), (1, 1000), (2, 20), (2, 200), (2, 1000)])
def test_the_shipped_transformers_recover_a_function_outside_their_prior(d, n):
    rng = np.random.default_rng(0)
    x = rng.random((n + 200, d))
    truth = 40 + 300 * np.sum((x - 0.4) ** 2, axis=1)
    predicted = shipped(d).predict(x[:n], truth[:n] + 0.2 * truth.std() * rng.normal(size=n), x[n:])
    assert np.mean((predicted - truth[n:]) ** 2) < truth.var() * (0.3 if n == 20 else 0.02)


@pytest.mark.slow
@pytest.mark.parametrize("attention", ["linear", "relu", "softmax"])
def test_training_learns(attention):
    plan = PretrainingPlan(EASY, Architecture(attention=attention), steps=200, queries=16, device="cpu")
    trained, history = pretrain_on(plan, validation_prompts(EASY, 0))
    risk = prompt_losses(trained.predict, validation_prompts(EASY, 0), EASY.bound).mean()
    assert history[-1]["held_out"] == pytest.approx(risk, rel=1e-4)
    assert risk < 0.5 * baseline_losses(EASY, 0)["mean"].mean()


@pytest.mark.slow
def test_a_few_fixed_prompts_are_reused_and_memorised():
    plan = PretrainingPlan(EASY, steps=200, prompts=3, queries=4, device="cpu")
    rng = np.random.default_rng(0)
    distinct = set()
    for _ in range(5):
        distinct |= {prompt.y.tobytes() for prompt in training_prompts(plan, rng)}
    assert len(distinct) == 3
    _, history = pretrain_on(plan, validation_prompts(EASY, 0))
    assert history[-1]["held_out"] > 2 * history[-1]["training"]


def test_a_pretrained_transformer_is_repeatable_and_can_be_saved(tmp_path):
    model = pretrain(d=2, steps=5, device="cpu")
    prompt = Problem(d=2).prompt(np.random.default_rng(0), queries=1)
    model.save(tmp_path / "m")
    expected = model.fit(prompt.x, prompt.y).predict(prompt.x)
    loaded = load_model(tmp_path / "m", device="cpu").fit(prompt.x, prompt.y)
    np.testing.assert_allclose(loaded.predict(prompt.x), expected, atol=1e-4)
    assert pretrain(d=2, steps=5, device="cpu").weights == model.weights
    assert pretrain(d=2, steps=5, seed=1).weights != model.weights


def test_stopping_keeps_the_weights_so_far():
    held_out = validation_prompts(EASY, 0)
    trained, history = pretrain_on(
        PretrainingPlan(EASY, steps=10_000), held_out, watch=lambda progress: progress.step == 7
    )
    reloaded = load_pretrained(trained.to_bytes())
    risk = prompt_losses(reloaded.predict, held_out, EASY.bound).mean()
    assert history[-1]["step"] == 7
    assert history[-1]["held_out"] == pytest.approx(risk, rel=1e-3)


@pytest.mark.parametrize("attention", ["linear", "relu"])
@pytest.mark.parametrize(("width", "blocks"), [(6, 12), (16, 12), (128, 2), (128, 12)])
def test_no_allowed_size_explodes_at_the_start(attention, width, blocks):
    torch.manual_seed(0)
    learner = Learner(2, Architecture(width, 64, blocks, attention))
    start_at_random(learner)
    assert learner(torch.rand(4, 30, 2), torch.randn(4, 30), torch.rand(4, 5, 2)).abs().max() < 20


def test_muon_steps_along_the_orthogonalised_gradient():
    torch.manual_seed(0)
    ours = torch.zeros(6, 9, requires_grad=True)
    theirs = torch.zeros(6, 9, requires_grad=True)
    muon = Muon([ours])
    library = torch.optim.Muon([theirs], lr=1.0, weight_decay=0)
    for _ in range(3):
        ours.grad = torch.randn(6, 9)
        theirs.grad = ours.grad.clone()
        muon.step(learning_rate=1.0)
        library.step()
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0.08)  # the library computes in bfloat16


def test_the_families_and_noise_laws_are_as_described():
    rng = np.random.default_rng(0)
    x = np.array([[0.3], [0.3 + GP_LENGTH]])
    draws = [Problem(family="gp").function(rng)(x) for _ in range(6000)]
    covariance = np.cov(draws, rowvar=False)
    np.testing.assert_allclose(covariance[0], GP_SD**2 * np.array([1, np.exp(-0.5)]), rtol=0.07)
    for name, family in FAMILIES.items():
        function = Problem(d=2, family=name).function(rng)
        assert np.abs(function(rng.random((500, 2)))).max() <= family.bound
    for law in NOISE_LAWS:
        assert Problem(noise=0.5, noise_law=law).errors(rng, 400_000).std() == pytest.approx(0.5, rel=0.05)


def test_the_baselines_have_their_known_risks():
    losses = {name: loss.mean() for name, loss in baseline_losses(Problem(family="gp", noise_law="normal"), 0).items()}
    assert losses["gp"] < losses["local-linear"] < losses["mean"]
    # Var m − Var ∫m, plus the variance of a mean of 64 responses.
    spread = GP_SD**2 * (1 - GP_LENGTH * np.sqrt(2 * np.pi) + 2 * GP_LENGTH**2)
    assert losses["mean"] == pytest.approx(spread + (spread + 0.2**2) / 64, rel=0.2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"d": 3}, "from 1 to 2"), ({"family": "x"}, "'holder'"), ({"prompts": 0}, "prompts"), ({"n": 5000}, "1,024")],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(IDATLabError, match=message):
        pretrain(**settings)

"""Each loss and its gradient, against the paper's equations written out with dense matrices."""

import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity, logsigmoid

from tests.training.sstgl.tiny import dense_temporal, villages
from wherenext.training.split import visits
from wherenext.training.sstgl.config import VARIANTS, SstglConfig
from wherenext.training.sstgl.graph import Graph, Readout
from wherenext.training.sstgl.links import poi_links, recency_weights
from wherenext.training.sstgl.losses import contrastive_loss, ranking_loss
from wherenext.training.sstgl.objective import Objective

CPU = torch.device("cpu")
DATA = villages(users=9, count=3, size=4, visits=3)
USERS, POIS = DATA.n_users, DATA.n_pois
SAME_CELL = DATA.pois.lat[:, None] == DATA.pois.lat
SIMILAR = {"scl": SAME_CELL, "tcl": dense_temporal(DATA, 2)}


def random(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).requires_grad_()


def assert_same(ours, literal, *inputs):
    torch.testing.assert_close(ours, literal, rtol=1e-4, atol=1e-5)
    gradients = (torch.autograd.grad(loss, inputs) for loss in (ours, literal))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-5)


def dense_readout(edges, x, layers, links=None):
    """Equations 3 and 4. A place's links count towards its degree."""
    r = torch.tensor(edges.toarray(), dtype=torch.float32)
    s = torch.zeros(POIS, POIS) if links is None else torch.tensor(links.toarray()).float()
    of_users, of_pois = r.sum(1).clamp(min=1), (r.sum(0) + s.sum(0)).clamp(min=1)
    r, s = r / torch.outer(of_users, of_pois).sqrt(), s / torch.outer(of_pois, of_pois).sqrt()
    users, pois = [x[:USERS]], [x[USERS:]]
    for layer in range(layers):
        users.append(r @ pois[layer])
        pois.append(r.T @ users[layer] + s @ pois[layer])
    return sum(users) / (layers + 1), sum(pois) / (layers + 1)


def dense_contrast(z1, z2, config, denominator):
    """The terms of equations 12 to 14. `denominator[i, k]` says whether k is in i's."""
    s = cosine_similarity(z1[:, None], z2[None], dim=2) if config.cosine else z1 @ z2.T
    e = torch.exp(s / config.temperature)
    return -torch.log(e.diag() / (e * torch.tensor(denominator)).sum(1))


def readout(x, layers, dtype=torch.float32):
    return Readout(x.shape, layers, CPU, dtype)(Graph(visits(DATA), CPU, dtype), x.detach()).float()


@pytest.fixture(params=["whole", "in pieces"])
def pieces(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr("wherenext.training.sstgl.graph.NODES_AT_ONCE", 4)
        monkeypatch.setattr("wherenext.training.sstgl.objective.EDGES_AT_ONCE", 5)


@pytest.mark.parametrize("layers", [0, 1, 2, 3])
def test_the_readout_is_the_mean_of_the_layers(layers, pieces):
    x = random(USERS + POIS, 4)
    literal = torch.cat(dense_readout(visits(DATA), x, layers))
    torch.testing.assert_close(readout(x, layers), literal)


def test_shared_negatives_give_a_softmax():
    users, visited, negatives = (rows := random(3, 2, 4, 5)).unbind()
    literal = sum(
        -torch.log_softmax(torch.cat([visited[g, [i]], negatives[g]]) @ users[g, i], 0)[0]
        for g in range(2)
        for i in range(4)
    )
    assert_same(ranking_loss(users, visited, negatives).sum(), literal, rows)


def test_each_of_several_positives_is_contrasted():
    anchors, positives, others = random(4, 5), random(3, 4, 5), random(6, 5)
    false_negatives = torch.eye(4, 6, dtype=torch.bool)
    negative = (torch.exp(anchors @ others.T / 0.5) * ~false_negatives).sum(1)
    literal = sum(-torch.log(torch.exp((anchors * z).sum(1) / 0.5) / negative) for z in positives)
    ours = contrastive_loss(anchors, positives, others, false_negatives, 0.5, False)
    assert_same(ours.sum(), literal.sum() / 3, anchors, positives, others)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    "departures",
    [
        {},
        {"cosine": True, "weigh_by_degree": True, "positives_in_denominator": True},
        {"links": True},
    ],
)
def test_the_joint_objective_is_equation_16(variant, departures, pieces):
    config = SstglConfig.paper(
        variant=variant,
        dimensions=4,
        negative_share=1,
        poi_weight=0.7,
        l2_weight=0.01,
        **departures,
    )
    objective = Objective(DATA, config, np.random.default_rng(0), CPU)
    edges, x = objective.edges, random(USERS + POIS, 4)
    batch = np.arange(len(edges))[:, None]
    for seed in (2, 1):  # the first step must leave nothing behind
        objective.rng = np.random.default_rng(seed)
        objective.redraw_views()
        ours = objective(x.detach(), batch)

    same_draws = np.random.default_rng(1)
    views = [objective.views.draw(same_draws) for _ in objective.view_graphs[config.linked :]]
    negatives = edges.unvisited(edges.user, same_draws)
    weights, links = edges.matrix, None
    if config.linked:
        weights, links = recency_weights(DATA, config.recency), poi_links(DATA, config)
    users, pois = scored = dense_readout(weights, x, config.layers, links)
    y = users @ pois.T
    literal = -logsigmoid(y[edges.user, edges.poi] - y[edges.user, negatives])
    literal = literal @ torch.tensor(weights[edges.user, edges.poi]).float()
    counted = torch.tensor(edges.degree if config.weigh_by_degree else edges.degree > 0).float()
    literal += config.l2_weight * counted @ x.square().sum(1)
    if variant != "lightgcn":
        drawn = [dense_readout(view, x, config.layers) for view in views]
        (u1, p1), (u2, p2) = [scored, *drawn] if config.linked else drawn
        denominator = ~SIMILAR.get(variant, np.zeros((POIS, POIS), bool))
        denominator |= np.eye(POIS, dtype=bool) & config.positives_in_denominator
        denominator &= edges.degree[USERS:] > 0  # a place that nobody visited is not a node
        user_loss = counted[:USERS] @ dense_contrast(u1, u2, config, np.ones((USERS, USERS)) > 0)
        poi_loss = counted[USERS:] @ dense_contrast(p1, p2, config, denominator)
        literal += config.ssl_weight * (user_loss + config.poi_weight * poi_loss)
    literal.backward()
    torch.testing.assert_close(ours * len(edges), literal, rtol=1e-4, atol=1e-5)
    torch.testing.assert_close(objective.gradient * len(edges), x.grad, rtol=1e-3, atol=1e-5)


def test_half_precision_changes_the_readout_by_under_one_percent():
    x = random(USERS + POIS, 64)
    exact, rough = readout(x, 3), readout(x, 3, torch.bfloat16)
    assert (rough - exact).norm() < 0.01 * exact.norm()


@pytest.mark.parametrize("variant", ["step", "tcl"])
def test_a_step_runs_on_a_device_other_than_the_cpu(variant):
    """The meta device holds no numbers, but like CUDA it refuses to mix with the CPU."""
    rng, meta = np.random.default_rng(0), torch.device("meta")
    objective = Objective(DATA, SstglConfig(variant=variant), rng, meta)
    objective.redraw_views()
    x = torch.empty(USERS + POIS, 64, device=meta)
    loss = objective(x, objective.edges.batches(1, 32, rng)[0])
    assert (loss.device, loss.shape) == (meta, ())
    assert (objective.gradient.device, objective.gradient.shape) == (meta, x.shape)

"""Algorithm 1: make inputs in which the previous model sees entities of its old labels."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.tags import OUTSIDE, begin_tag, inside_tag
from spacy_crup.papers.fscil.settings import InversionSettings

#: Inputs (words, width) to the teacher's distribution and its matched layers' states.
Forward = Callable[[Tensor], tuple[LinearChain, list[Tensor]]]


def sample_tags(label: int, longest_text: int, longest_entity: int) -> Tensor:
    """A text of random length with one entity of random length at a random place: (words,)."""
    entity_length = _uniform(1, min(longest_entity, longest_text))
    tags = torch.full((_uniform(entity_length, longest_text),), OUTSIDE)
    start = _uniform(0, len(tags) - entity_length)
    tags[start : start + entity_length] = inside_tag(label)
    tags[start] = begin_tag(label)
    return tags


def invert(
    teacher: Forward,
    inputs: Tensor,
    tags: Tensor,
    real_states: Sequence[Tensor],
    settings: InversionSettings,
) -> Tensor:
    """Optimize `inputs` (words, width) until the teacher gives them `tags` (Eq. 6-8).

    The states of the O words are made to look like `real_states`, layer by layer. A text
    is left alone once its tags' probability is above the target; the loop ends when all are.
    """
    inputs = inputs.clone().requires_grad_()
    optimizer = torch.optim.Adam([inputs], lr=settings.inversion_rate)
    matched, adversary = (tags == OUTSIDE) | settings.match_all_tokens, None
    if (weight := settings.adversarial_weight) and matched.any():
        adversary = Adversary(
            real_states, settings.discriminator_rate, settings.discriminator_steps
        )
    for _ in range(settings.inversion_steps):
        chain, states = teacher(inputs)
        log_probabilities = chain.log_probability(tags)
        converged = log_probabilities.exp().clamp(max=1) > settings.inversion_target
        if converged.all():
            break
        loss = -log_probabilities.mean()
        if adversary is not None:
            loss = loss + weight * adversary.step([state[matched] for state in states])
        # `backward` would leave gradients on the teacher's weights too.
        (inputs.grad,) = torch.autograd.grad(loss, inputs)
        resting = converged[chain.layout.texts]
        kept = inputs.detach()[resting]
        optimizer.step()
        inputs.detach()[resting] = kept
    return inputs.detach()


class Adversary:
    """Eq. 7: a linear discriminator a layer, trained to tell synthetic states from real ones."""

    def __init__(self, real_states: Sequence[Tensor], learn_rate: float, steps: int) -> None:
        self.real_states, self.steps = real_states, steps
        self.discriminators = nn.ModuleList(
            nn.Linear(states.shape[1], 1, device=states.device) for states in real_states
        )
        # A discriminator that started at random would push the inputs in a random direction.
        for weight in self.discriminators.parameters():
            nn.init.zeros_(weight)
        self.optimizer = torch.optim.Adam(self.discriminators.parameters(), lr=learn_rate)

    def step(self, synthetic_states: Sequence[Tensor]) -> Tensor:
        """Train the discriminators, then return the loss of being found out by them."""
        softplus = nn.functional.softplus
        rounds = list(zip(self.discriminators, self.real_states, synthetic_states, strict=True))
        for _ in range(self.steps):
            self.optimizer.zero_grad()
            for discriminator, real, synthetic in rounds:
                missed = softplus(-discriminator(synthetic.detach())).mean()
                (missed + softplus(discriminator(real)).mean()).backward()
            self.optimizer.step()
        return torch.stack([softplus(layer(states)).mean() for layer, _, states in rounds]).sum()


def _uniform(low: int, high: int) -> int:
    return int(torch.randint(low, high + 1, ()))

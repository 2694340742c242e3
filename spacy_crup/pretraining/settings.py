"""The recipe for a prior. The fast one has the defaults, and `tune_encoder`."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from spacy_crup.settings import Settings, Share


class PriorSettings(Settings):
    words: PositiveInt = 950_000
    """The most words that are taken from each corpus. Their features are held in memory."""
    longest_text: PositiveInt = 45
    """Texts with more words than this are left out."""
    name_wordings: PositiveInt = 500
    """The number of wordings of an annotated type from which more of them count for little."""
    term_wordings: PositiveInt = 60
    """The same for a WordNet type."""
    least_gain: NonNegativeFloat = 0.022
    """The new wordings that a text must bring for each of its words, to be taken."""
    unquoted_share: Share = 0.6
    """The share of texts that lose their quotation marks, which give titles away."""
    touching_share: Share = 0.3
    """The share in which mentions of one type lose the comma or conjunction between them."""
    listing_share: Share = 0.25
    """The share in which a mention is followed at once by one or two others of its type."""
    unpunctuated_share: Share = 0.12
    """The share that lose all punctuation outside names."""
    capitalized_share: Share = 0.2
    """For a multilingual prior, the share whose common nouns get a capital, as in German."""
    term_type_wordings: PositiveInt = 25
    """The fewest wordings that make a WordNet hypernym a type."""
    term_type_mentions: PositiveInt = 6000
    """A hypernym with this many mentions is too general to be one."""
    tune_encoder: bool = False
    """First tune the encoder's upper layers to classify the mentions. The file then holds them."""
    types: PositiveInt = 12
    """The number of types in a step."""
    shots: PositiveInt = 7
    """The number of texts that are drawn for each."""
    name_share: Share = 0.45
    """The share of those types that are annotated ones, if there are WordNet types too."""
    sibling_share: Share = 0.5
    """The share of annotated types that follow one with the same prefix, such as `person-`."""
    compound_share: Share = 0.5
    """The share of WordNet types whose mentions take in the modifiers before them."""
    lower_case_share: Share = 0.3
    """The share of types whose texts are in lower case."""
    hidden_width: PositiveInt = 256
    """The width of the network."""
    embedding_width: PositiveInt = 128
    """The width of its embeddings."""
    whitening_rank: PositiveInt = 128
    """The number of axes of the features that are damped when mentions are compared."""
    dilations: list[PositiveInt] = [1, 2, 1]
    """For each window layer, how far away the two neighbours are that it sees."""
    touch_score: float = -2.0
    """The transition score for starting a mention right after another."""
    dropout: Share = 0.2
    """Dropout on the features and the hidden layers."""
    steps: PositiveInt = 4000
    """The number of steps."""
    warm_up_steps: PositiveInt = 50
    """The learning rate rises for this many steps, and then falls to zero."""
    learn_rate: PositiveFloat = 0.002
    """AdamW's learning rate."""
    weight_decay: NonNegativeFloat = 0.05
    """AdamW's weight decay."""

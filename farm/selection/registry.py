"""Selectors by name. Each is imported only when it is asked for."""

from farm.models.registry import Entry

NO_SELECTOR = "none"
SELECTORS = {
    "rules": Entry("farm:RuleSelector"),
    "redundancy": Entry("farm:RedundancySelector"),
    "correlation": Entry("farm:CorrelationSelector"),
    "entropy": Entry("farm:EntropySelector"),
    "genetic": Entry("farm:GeneticSelector"),
    "genetic-network": Entry("farm.selection.genetic:with_network"),
}

"""The packed and padded loops of the recurrence, with their gradients."""

"""The percept's own content, as a prompt for Action to answer."""

from multidraft import Context, Percept, Prompt, declare


@declare(uses_model=True, plans="never", same_as="direct")
def passthrough(percept: Percept, context: Context) -> Prompt:
    return Prompt(context.briefing(percept.raw or percept.intent or percept.text))

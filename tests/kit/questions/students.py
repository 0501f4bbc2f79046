"""Made-up students, who work on from what they wrote down."""

from course_kit.questions.question import apply


def answers_of(variant, slips=()):
    """Each part as typed text, from the student's own rounded earlier answers.

    `slips` holds the mistakes that they make, by the names of the parts.
    """
    written, slips = {}, dict(slips)
    for part in variant.parts:
        rule = part.rules[0]
        if part.name in slips:
            rule = next(each.rule for each in part.mistakes if each.id == slips[part.name])
        earlier = {name: variant.forms[name].read(text) for name, text in written.items()}
        try:
            value = apply(rule, earlier)
        except (ArithmeticError, ValueError):  # such as the logarithm of a negative number
            value = part.value
        written[part.name] = part.form.written(value)
    return written

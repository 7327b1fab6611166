"""Whether what one release wrote is still there when another has read it."""

# Advice may improve from one release to the next; what was observed may not change.
JUDGED = {"sizing", "suggested_request_bytes"}


def assert_holds(case, new, old, where):
    """A later release may add fields, and lose none."""
    if isinstance(old, dict):
        for key in old.keys() - JUDGED:
            assert_holds(case, new[key], old[key], f"{where}.{key}")
    elif isinstance(old, list):
        case.assertEqual(len(new), len(old), where)
        for index, item in enumerate(old):
            assert_holds(case, new[index], item, f"{where}[{index}]")
    else:
        case.assertEqual(new, old, where)

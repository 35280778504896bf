from shakedown.measure.recipes import OutsideCase, Recipe

_OPTIONS = {"end_time": "endtime", "memory": "memory", "memory2": "memory2"}


def recipe(case: OutsideCase) -> Recipe:
    options = [
        f"{key}={case.params[name]}" for name, key in _OPTIONS.items() if name in case.params
    ]
    if case.threads > 1:
        options.append(f"ncpu={case.threads}")
    return Recipe([case.program, f"i={case.input_file('.k', '.key', '.dyn')}", *options])

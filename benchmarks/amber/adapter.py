from shakedown.measure.recipes import OutsideCase, Recipe


def recipe(case: OutsideCase) -> Recipe:
    control = case.input_file("mdin", "mdin.GPU" if case.gpus_per_node else "mdin.CPU")
    topology = case.neighbour("prmtop", ".parm7", ".top")
    coordinates = case.neighbour("inpcrd", ".rst7", ".crd")
    return Recipe([case.program, "-O", "-i", control, "-p", topology, "-c", coordinates])

# The variants that every study can name. A study adds its own under `variants:`.
default: {}
container: {container: true}
bare-metal: {container: false}

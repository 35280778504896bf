"""Text that is syntax in many languages. If a shell ever reads it, all it does is make `marker`."""


def awkward(marker):
    touch = f"touch {marker}"
    shell = f"$({touch}) `{touch}` '; {touch}; ' \"; {touch}; \" ${{HOME}} \\"
    return f"=1+1 {shell} '); SELECT 1; -- <b>é</b> {{ranks}} %s"

from dataclasses import asdict

import pytest

from analysis.synthetic import info, result
from shakedown.config.variants import Variant, built_in_variants, variant_titles
from shakedown.document.results import variant_name
from shakedown.store.annotation import annotated


@pytest.mark.parametrize(
    ("variant", "title"),
    [
        (Variant(mpi="mpich", transport="tcp"), "MPICH over Ethernet"),
        (Variant(transport="tcp", interface="ipoib"), "TCP over IPoIB"),
        (Variant(gpudirect=True, gpudirect_threshold=2**16), "GPUDirect RDMA up to 64 KiB"),
        (Variant(mpi="site", rails=2), "the site's MPI and 2 rails"),
        (Variant(mpi="mpich", title="As delivered"), "As delivered"),
    ],
)
def test_a_title_is_declared_or_says_the_settings(variant, title):
    assert variant_titles({"mine": variant}) == {"mine": title}


def test_variants_that_words_do_not_tell_apart_keep_their_names():
    alike = {"a": Variant(transport="tcp"), "b": Variant(transport="tcp", interface="ethernet")}
    assert variant_titles(alike | {"c": Variant(mpi="mpich", env={"X": "1"})}) == {}


def test_every_built_in_variant_has_a_title_of_its_own():
    assert built_in_variants().keys() - variant_titles(built_in_variants()).keys() == {"default"}


def test_a_run_stored_without_titles_gets_them_and_an_import_keeps_its_words():
    eager = {"env": asdict(built_in_variants()["eager"])["env"]}
    rows = [result(1, {"variant": name}) for name in ("eager", "tcp")]
    stored = annotated(rows, {"a": info(study={"variants": {"eager": eager}})})
    assert list(map(variant_name, stored)) == ["PyTorch's eager mode", "tcp"]

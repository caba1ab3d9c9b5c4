from concurrent.futures import ThreadPoolExecutor

import pytest
from s3fs import S3FileSystem

from edgelife.bundle import Bundle, Manifest
from edgelife.errors import OutageError, UserError
from edgelife.prior import Prior
from edgelife.registry import Registry


def clock(life_s):
    return Bundle(Manifest(model="clock", prior=Prior(250, life_s, 0.3), lives=("a", "b")))


def life_s(registry, version):
    return registry.load("rougher", version).manifest.prior.median_life_s


@pytest.fixture(params=["folder", "s3"])
def registry(request, tmp_path):
    s3 = request.param == "s3"
    return Registry(request.getfixturevalue("s3_location") if s3 else str(tmp_path / "a [b]"))


def test_only_a_decision_moves_the_pointer_and_each_rollback_goes_further_back(registry):
    assert (registry.names(), registry.active("rougher")) == ([], None)
    versions = [registry.publish("rougher", clock(n), "Ana", {"rmse": n}) for n in range(1, 12)]
    assert (registry.names(), registry.active("rougher")) == (["rougher"], None)
    assert registry.version("rougher", "11").scores == {"rmse": 11}
    for version in ("2", "10", "10", "3"):
        registry.promote("rougher", version, "Ben", "a trial")
    assert life_s(registry, registry.active("rougher")) == 3
    assert [registry.rollback("rougher", "Ben") for _ in range(2)] == ["10", "2"]
    with pytest.raises(UserError, match="no earlier active version"):
        registry.rollback("rougher", "Ben")
    assert [each.version for each in registry.versions("rougher")] == versions


def test_jobs_that_publish_at_once_each_get_a_version_of_their_own(tmp_path):
    registry = Registry(str(tmp_path))
    with ThreadPoolExecutor(8) as jobs:
        versions = list(jobs.map(lambda n: registry.publish("rougher", clock(n), "job"), range(24)))
    assert [life_s(registry, version) for version in versions] == list(range(24))


def test_a_job_that_loses_a_race_overwrites_nothing(registry):
    class Overtaken(dict):
        """Its scores are read after the job has chosen its number, and before it writes."""

        def items(self):
            if not registry.versions("rougher"):
                registry.publish("rougher", clock(1), "the quicker job")
            return super().items()

    assert registry.publish("rougher", clock(2), "job", Overtaken(rmse=1)) == "2"
    assert [life_s(registry, version) for version in "12"] == [1, 2]


def test_a_verdict_won_against_a_replaced_version_promotes_nothing(tmp_path):
    registry = Registry(str(tmp_path))
    first, second = (registry.publish("rougher", clock(n), "job") for n in (1, 2))
    registry.promote("rougher", first, "job", as_of=0)
    with pytest.raises(UserError, match="changed while version 2 was being judged"):
        registry.promote("rougher", second, "job", as_of=0)
    assert registry.active("rougher") == first


def test_damage_and_newer_formats_are_named(tmp_path):
    registry = Registry(str(tmp_path))
    registry.promote("rougher", registry.publish("rougher", clock(1), "Ana"), "Ana")
    next(tmp_path.glob("*/bundles/*")).write_bytes(clock(2).to_bytes())
    with pytest.raises(UserError, match="cut off or changed"):
        registry.load("rougher", "1")
    with pytest.raises(UserError, match=r"no version \.\./1.*it has: 1"):
        registry.load("rougher", "../1")
    with pytest.raises(UserError, match="cannot name a model"):
        registry.publish("../rougher", clock(1), "Ana")
    for text, refusal in {"{": r"2\.json is damaged", '{"format": 2}': "format 2.*upgrade"}.items():
        (tmp_path / "rougher/decisions/2.json").write_text(text)
        with pytest.raises(UserError, match=refusal):
            registry.active("rougher")


def test_a_store_that_cannot_be_written_is_an_outage(tmp_path):
    (tmp_path / "models").write_text("a file")
    with pytest.raises(OutageError, match="models"):
        Registry(str(tmp_path / "models")).publish("rougher", clock(1), "Ana")


def test_a_write_whose_reply_is_lost_counts_once(s3_location, monkeypatch):
    registry, write = Registry(s3_location), S3FileSystem._pipe_file

    async def twice(*arguments, **options):
        await write(*arguments, **options)
        await write(*arguments, **options)

    monkeypatch.setattr(S3FileSystem, "_pipe_file", twice)
    S3FileSystem.clear_instance_cache()
    assert Registry(s3_location).publish("rougher", clock(1), "Ana") == "1"
    assert len(registry.versions("rougher")) == 1


def test_a_version_leaves_the_shadow_when_it_is_promoted_or_taken_out(tmp_path):
    registry = Registry(str(tmp_path))
    first, second = (registry.publish("rougher", clock(n), "job") for n in (1, 2))
    registry.promote("rougher", first, "Ana")
    with pytest.raises(UserError, match="is active"):
        registry.put_in_shadow("rougher", first, "Ana")
    registry.put_in_shadow("rougher", second, "Ana")
    assert (registry.active("rougher"), registry.shadow("rougher").version) == (first, second)
    registry.promote("rougher", second, "Ana")
    registry.rollback("rougher", "Ana")
    assert registry.shadow("rougher") is None
    registry.put_in_shadow("rougher", second, "Ana")
    assert registry.shadow("rougher").version == second
    registry.put_in_shadow("rougher", None, "Ana")
    assert registry.shadow("rougher") is None

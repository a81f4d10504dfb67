import io
import json
import tarfile

import pytest

from ncrft_allennlp.corpus import ReadOptions
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.experiments.evaluation_sets import choose_sets
from ncrft_allennlp.experiments.planning import make_plan
from ncrft_allennlp.experiments.scheduling import pending_jobs

LIBRARY = """{
  model_type:: 'ncrf_transducer', seed:: 1, size:: 1, test:: null, dev:: null,
  random_seed: self.seed, validation_data_path: self.dev, model: { type: $.model_type, size: $.size },
}"""


def config(folder, name, **fields):
    (folder / f"{name}.jsonnet").write_text(f"{LIBRARY} + {json.dumps(fields)}")
    return folder / f"{name}.jsonnet"


def archive(path, **fields):
    path.parent.mkdir(parents=True)
    content = json.dumps(fields).encode()
    member = tarfile.TarInfo("config.json")
    member.size = len(content)
    with tarfile.open(path, "w:gz") as members:
        members.addfile(member, io.BytesIO(content))
    return path


def test_jobs_go_seed_by_seed(tmp_path):
    plan = make_plan([config(tmp_path, "a")], tmp_path, 2, {})
    jobs = [(job.run.config["random_seed"], job.system) for job in pending_jobs(plan.systems, [])]
    assert jobs == [
        (seed, name) for seed in (1, 2) for name in ("crf_tagger", "rnn_transducer", "ncrf_transducer")
    ]


@pytest.mark.parametrize(
    "wanted, names",
    [
        ([], ["a", "b"]),
        (
            ["crf_tagger", "rnn_transducer"],
            ["a/crf_tagger", "a/rnn_transducer", "b/crf_tagger", "b/rnn_transducer"],
        ),
    ],
)
def test_several_configs(tmp_path, wanted, names):
    plan = make_plan([config(tmp_path, "a"), config(tmp_path, "b")], tmp_path, 1, {}, wanted)
    assert [system.name for system in plan.systems] == names


@pytest.mark.parametrize("key", ["size", "model.size"])
def test_overrides_reach_hidden_fields_and_dotted_keys(tmp_path, key):
    plan = make_plan([config(tmp_path, "a")], tmp_path, 1, {key: 7})
    assert plan.systems[0].runs[0].config["model"] == {"type": "crf_tagger", "size": 7}


def test_archives_that_differ_by_seed_are_one_system(tmp_path):
    paths = [
        archive(
            tmp_path / name / f"seed_{seed}" / "model.tar.gz",
            random_seed=seed,
            model={"type": "t", "x": name},
        )
        for name in ("small", "large")
        for seed in (3, 4)
    ]
    plan = make_plan([*paths, paths[0].parent], tmp_path, 5, {})
    assert {each.name: [run.seed for run in each.runs] for each in plan.systems} == {
        "small": [3, 4],
        "large": [3, 4],
    }


def test_a_retrained_model_is_another_system(tmp_path):
    old, new = (archive(tmp_path / name / "model.tar.gz", model={"type": "t"}) for name in ("old", "new"))
    new.write_bytes(old.read_bytes() + bytes(8))
    assert [system.name for system in make_plan([old, new], tmp_path, 5, {}).systems] == ["old", "new"]


@pytest.mark.parametrize("options", [({"epochs": 1}, []), ({}, ["crf_tagger"])])
def test_options_for_configs_are_refused_with_archives_alone(tmp_path, options):
    source = archive(tmp_path / "a" / "model.tar.gz", model={"type": "crf_tagger"})
    with pytest.raises(UserError, match="apply to configs"):
        make_plan([source], tmp_path, 1, *options)
    assert len(make_plan([source, config(tmp_path, "b")], tmp_path, 1, *options).systems) == 2


def test_a_set_is_known_by_its_content_and_configs_must_share_it(tmp_path):
    for name, text in (("one", "a O"), ("copy", "a O"), ("other", "b O")):
        (tmp_path / name).write_text(text)

    def sets(*names):
        configs = [config(tmp_path, name, test=str(tmp_path / name)) for name in names]
        return choose_sets(make_plan(configs, tmp_path, 1, {}), [], False, ReadOptions())

    assert sets("one", "copy")[0].key == sets("copy")[0].key != sets("other")[0].key
    with pytest.raises(UserError, match="different test sets"):
        sets("one", "other")

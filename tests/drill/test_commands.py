import random
import shutil

import pytest
from click.testing import CliRunner
from scipy.cluster.hierarchy import is_valid_linkage

from crosscurrent import TopicMiner, open_run
from crosscurrent.cli.app import crosscurrent
from crosscurrent.config import DrillSettings
from crosscurrent.drill.periodic import drill_largest_themes
from crosscurrent.errors import UserError
from harness.jobs import STORIES, job_for, mine, planted, write_jsonl

INSIDE = {"pay": "salary bonus overtime pension", "safety": "brakes crash signal injury"}


def documents():
    """The tram story has two sides to it."""
    rng, rows = random.Random(0), planted("wire", 160) + planted("社区", 80)
    for number, row in enumerate(rows):
        row["time"] = f"2026-03-{1 + number % 10:02}T12:00:00Z"
        if row["label"] == "tram":
            row["label"] = rng.choice(sorted(INSIDE))
            row["text"] = f"{STORIES['tram']} {' '.join(rng.sample(INSIDE[row['label']].split(), 3))} \x1b[2J$x^$"
        else:
            row["text"] = f"{row['text']} {STORIES[row['label']]}"
    return rows


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("drill") / "run"
    TopicMiner(model="lda", themes=4, lda={"candidates": [2, 4], "beta": 0.5}).fit(documents()).save(path)
    return path


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


@pytest.fixture(scope="module")
def tram(original):
    (theme,) = open_run(original).sql("SELECT DISTINCT theme FROM documents WHERE text LIKE 'tram%'")["theme"]
    return theme


def call(*arguments):
    result = CliRunner().invoke(crosscurrent, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("model", ["blda", "lda", "rhdp"])
def test_a_drill_down_is_stored_and_listed_with_examples(run, tram, model):
    before = open_run(run).table("documents")
    printed = call("drill", run, "--theme", tram, "--model", model, *["--topics", 2] * (model != "rhdp"))
    found = open_run(run).sql("FROM subtopic_documents JOIN documents USING (source, id)")
    assert len(found) == (before["theme"] == tram).sum()
    assert found.groupby("subtopic")["label"].nunique().max() == 1
    assert "salary" in printed and "- wire " in printed and "社区" in printed and "\x1b" not in printed
    (name,) = open_run(run).table("drills")["drill"]
    assert call("drill", run).startswith(name)
    assert call("drill", run, "--show", name) == printed
    assert open_run(run).table("documents").equals(before)


def test_source_and_time_filters_narrow_the_documents(run, tram):
    (topic,) = open_run(run).sql("SELECT topic FROM topics WHERE theme = ?", [int(tram)])["topic"]
    call("drill", run, "--topic", topic, "--source", "wire", "--since", "2026-03-03", "--until", "2026-03-06")
    found = open_run(run).sql("FROM subtopic_documents JOIN documents USING (source, id)")
    assert (set(found["source"]), set(found["time"].dt.day)) == ({"wire"}, {3, 4, 5, 6})
    assert f"topic {topic} from wire since 2026-03-03 until 2026-03-06" in call("drill", run)


def test_a_filter_alone_picks_the_documents_and_is_named(run):
    printed = call("drill", run, "--where", "salary OR brakes", "--topics", 2)
    texts = open_run(run).sql("FROM subtopic_documents JOIN documents USING (source, id)")["text"]
    assert len(texts) == open_run(run).table("documents")["text"].str.contains("salary|brakes").sum()
    assert "where salary OR brakes, 2 subtopics" in printed


def test_a_filtered_tree_is_kept_beside_the_full_one(run):
    call("tree", run, "--clusters", 4)
    full = open_run(run).table("dendrogram")
    assert "where source:wire until 2026-03-05" in call(
        "tree", run, "--clusters", 3, "--where", "source:wire", "--until", "2026-03-05"
    )
    assert open_run(run).table("dendrogram").equals(full)
    assert set(open_run(run).table("filtered_dendrograms")["filter"]) == {"where source:wire until 2026-03-05"}
    assert set(open_run(run).table("filtered_dendrogram_documents")["source"]) == {"wire"}


def test_perplexity_curves_are_kept_and_plotted(run, tram, tmp_path):
    call("drill", run, "--theme", tram, "--set", "blda.candidates=[2,3,5]", "--plot", tmp_path / "drill.png")
    call("drill", run, "--plot", tmp_path / "run.svg")
    assert open_run(run).table("drill_perplexity")["topics"].tolist() == [2, 3, 5]
    assert (tmp_path / "drill.png").read_bytes().startswith(b"\x89PNG")
    assert "chosen: K = 4" in (tmp_path / "run.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("drill --theme 99", "no theme 99"),
        ("drill --theme 0 --topic 0", "not both"),
        ("drill --source wire", "say what to drill into"),
        ("drill --theme 0 --source radio", "no source 'radio'"),
        ("drill --theme 0 --since 2030-01-01", "no documents match"),
        ("drill --theme 0 --set model=lift", "lda, blda or rhdp"),
        ("drill --theme 0 --plot curve.doc", "must end in"),
        ("drill --show nothing", "no drill-down 'nothing'"),
        ("tree --clusters 1", "clusters"),
        ("tree --over topics --topic 0", "2 to 5,000 different leaves"),
        ("tree --over topics --clusters 3", "each topic is a leaf"),
    ],
)
def test_mistakes_are_named_and_store_nothing(run, arguments, message):
    command, *options = arguments.split()
    with pytest.raises(UserError, match=message):
        call(command, run, *options)
    assert not {"drills", "dendrogram"} & set(open_run(run).tables)


def test_a_tree_over_documents_is_stored_as_a_linkage(run, tmp_path):
    printed = call("tree", run, "--clusters", 8, "--last", 3, "--distance", "Jensen-Shannon")
    assert len(printed.splitlines()) == 7 and "(240 documents)" in printed.splitlines()[0]
    linkage = open_run(run).sql('SELECT "left", "right", height, leaves FROM dendrogram WHERE leaves > 1 ORDER BY node')
    assert linkage.shape == (7, 4) and is_valid_linkage(linkage.to_numpy(float))
    assert len(open_run(run).table("dendrogram_documents")) == 240


def test_a_tree_over_topics_uses_their_names(run, tmp_path):
    open_run(run).rename(0, "Fares: $5^$ a ride")
    printed = call("tree", run, "--over", "topics", "--plot", tmp_path / "tree.svg")
    assert "Topic 0: Fares: $5^$ a ride" in printed
    assert "Topic 0: Fares: $5^$ a ride" in (tmp_path / "tree.svg").read_text()
    assert open_run(run).table("dendrogram")["topic"].dropna().tolist() == [0, 1, 2, 3]


def test_the_largest_themes_are_drilled_only_when_they_have_changed(run):
    for _ in range(2):
        drill_largest_themes(str(run), DrillSettings(themes=2))
    drills = open_run(run).table("drills")
    assert drills["theme"].tolist() == open_run(run).table("themes")["theme"][:2].tolist()
    assert drills["periodic"].all()


def test_a_periodic_drill_down_reads_only_the_latest_documents(run):
    drill_largest_themes(str(run), DrillSettings(themes=1, max_documents=25))
    assert open_run(run).table("drills")["documents"].tolist() == [25]


def test_a_job_drills_its_largest_theme(ray_session, tmp_path):
    sources = {"wire": {"files": [write_jsonl(tmp_path / "wire.jsonl", planted("wire", 200))]}}
    found = mine(job_for(tmp_path / "run", sources, drill={"themes": 1}))
    assert found.table("drills")["documents"].tolist() == [found.table("themes")["documents"][0]]

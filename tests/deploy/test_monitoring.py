"""A real Prometheus that scrapes a daemon under load, asked what Grafana would ask."""

import json
import math
import re
import sys
import urllib.parse
import urllib.request
from contextlib import ExitStack

import pytest
import yaml

from credentials import issue_all
from paths import ALERTS, DASHBOARD, DEPLOY, ROOT
from programs import attempt, error_of, free_ports, output_of, run, serving, wait_for

BOARD = json.loads(DASHBOARD.read_text())
QUERIES = {
    f"{panel['title']} {target['refId']}": target["expr"]
    for panel in BOARD["panels"]
    for target in panel.get("targets", [])
}
METRIC = r"\b(?:primd|process|exposer)_\w+"


def fetch(address, path):
    without_proxies = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxies.open(f"http://{address}{path}") as response:
        return response.read().decode()


class Watched:
    def __init__(self, stack, folder, installation):
        self.folder, self.bin = folder, installation / "bin"
        self.grpc, self.metrics, self.web = (f"127.0.0.1:{port}" for port in free_ports(3))
        issue_all(folder, "primd")
        (folder / "tokens").write_text("physics of-physics\nimaging of-imaging\n")
        daemon = serving(
            *(folder / "primd.log", self.bin / "primd", "--device=cpu", f"--listen={self.grpc}"),
            *(f"--metrics-listen={self.metrics}", f"--token-file={folder}/tokens"),
            *(f"--tls-cert={folder}/server.pem", f"--tls-key={folder}/server.key"),
            *("--max-tenant-array-bytes=1MiB", f"--state-dir={folder}/state"),
        )

        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yaml").read_text())
        config["global"]["scrape_interval"] = "500ms"
        config["rule_files"] = [str(ALERTS)]
        config["scrape_configs"][0]["static_configs"] = [{"targets": [self.metrics]}]
        (folder / "prometheus.yaml").write_text(json.dumps(config))
        prometheus = serving(
            *(folder / "prometheus.log", "prometheus", f"--web.listen-address={self.web}"),
            *(f"--config.file={folder}/prometheus.yaml", f"--storage.tsdb.path={folder}/data"),
        )
        self.servers = [stack.enter_context(each) for each in (daemon, prometheus)]
        self.wait_for("Prometheus", lambda: "ready to receive" in self.servers[1].log())
        self.wait_for("a scrape", lambda: self.query("up == 1"))

    def wait_for(self, what, condition):
        return wait_for(what, condition, *self.servers)

    def query(self, expression):
        answer = fetch(self.web, "/api/v1/query?query=" + urllib.parse.quote(expression))
        return [float(each["value"][1]) for each in json.loads(answer)["data"]["result"]]

    def primctl(self, tenant, *arguments, **options):
        return attempt(
            *(self.bin / "primctl", f"--server={self.grpc}", f"--token=of-{tenant}", "--retries=0"),
            *(f"--tls-ca={self.folder}/ca.pem", "--tls-server-name=primd", *arguments),
            **options,
        )

    def load(self):
        """Every operation, and every kind of failure that has a panel. Returns once scraped."""
        small = ("--sizes=4KiB", "--concurrency=16", "--seconds=0.3")
        for operation in ("scan", "histogram", "memcpy"):
            output_of(self.primctl("physics", "bench", f"--op={operation}", *small))
        put = ("put", "-", "--dtype=u8", "--name=frame", "--replace")
        output_of(self.primctl("imaging", *put, stdin="pixels"))
        error_of(self.primctl("imaging", *put, stdin="x" * 2**21))
        error_of(self.primctl("strangers", "info"))

        (before,) = self.query("count_over_time(up[1h])")
        self.wait_for("a scrape", lambda: self.query(f"count_over_time(up[1h]) > {before + 1}"))


@pytest.fixture(scope="module")
def watched(tmp_path_factory, installation):
    with ExitStack() as stack:
        watched = Watched(stack, tmp_path_factory.mktemp("watched"), installation)
        # A counter that is born in the first round has a rate only after the second.
        watched.load()
        watched.load()
        yield watched


@pytest.fixture(scope="module")
def scrape(watched):
    return fetch(watched.metrics, "/metrics")


@pytest.fixture(scope="module")
def exported(scrape):
    return set(re.findall(r"^# TYPE (\w+)", scrape, re.MULTILINE))


def as_grafana_sends(query, instance):
    return query.replace("$instance", instance).replace("$__rate_interval", "10m")


def test_metrics_pass_promtool(scrape):
    result = attempt("promtool", "check", "metrics", stdin=scrape)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_scrapes_are_counted_from_zero_as_the_alert_on_restarts_assumes(watched):
    assert watched.query("min_over_time(exposer_scrapes_total[1h])") == [0]
    assert watched.query("exposer_scrapes_total > 1")


def test_docs_list_every_metric_and_no_other(exported):
    page = (ROOT / "docs/monitoring.md").read_text()
    first_cells = "".join(re.findall(r"^\|[^|]*", page, re.MULTILINE))
    assert set(re.findall(METRIC, first_cells)) == exported


def test_alerts_and_the_autoscaler_read_only_metrics_that_exist(exported):
    adapter = yaml.safe_load((DEPLOY / "prometheus/adapter-values.yaml").read_text())
    text = ALERTS.read_text() + adapter["rules"]["custom"][0]["seriesQuery"]
    assert {name.removesuffix("_bucket") for name in re.findall(METRIC, text)} <= exported


@pytest.mark.parametrize("name", QUERIES)
def test_query_has_data_for_the_chosen_instance_alone(watched, name):
    values = watched.query(as_grafana_sends(QUERIES[name], watched.metrics))
    assert values
    assert all(map(math.isfinite, values))
    assert not watched.query(as_grafana_sends(QUERIES[name], "another"))


def test_instance_variable_has_a_value(watched):
    variables = {each["name"]: each for each in BOARD["templating"]["list"]}
    assert set(variables) == {"datasource", "instance"}
    metric, label = re.findall(r"label_values\((\w+), (\w+)\)", variables["instance"]["query"])[0]
    assert watched.query(f'{metric}{{{label}="{watched.metrics}"}}')


def test_committed_dashboard_is_the_generated_one():
    assert json.loads(run(sys.executable, DEPLOY / "grafana/dashboard.py")) == BOARD

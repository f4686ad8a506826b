"""Prints the Grafana dashboard as JSON. `scripts/deploy.sh dashboard` puts it in the chart."""

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import units
from grafana_foundation_sdk.models.common import (
    BigValueColorMode,
    LegendDisplayMode,
    LegendPlacement,
    SortOrder,
    TooltipDisplayMode,
)
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DataSourceRef,
    VariableOption,
    VariableRefresh,
    VariableSort,
)

SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")
GRID_WIDTH = 24
SLOT_BYTES = 8 << 20

# Legends, each with its query.
type Queries = dict[str, str]


def series(metric: str, *matchers: str) -> str:
    return metric + "{" + ", ".join(['instance=~"$instance"', *matchers]) + "}"


def rate(metric: str, *matchers: str) -> str:
    return f"rate({series(metric, *matchers)}[$__rate_interval])"


def total(expression: str, by: str = "") -> str:
    return f"sum by ({by}) ({expression})" if by else f"sum({expression})"


def active(expression: str) -> str:
    """Leaves out series that are zero or NaN, as those of unused operations are."""
    return f"{expression} > 0"


def ratio(numerator: str, denominator: str, by: str = "") -> str:
    """Of the rates of two counters."""
    return f"{total(rate(numerator), by)} / ({active(total(rate(denominator), by))})"


def quantile(fraction: float, histogram: str, by: str = "") -> str:
    buckets = total(rate(f"{histogram}_bucket"), f"le, {by}" if by else "le")
    return active(f"histogram_quantile({fraction}, {buckets})")


def of_daemons(expression: str) -> str:
    """Every exporter has the process_* metrics."""
    return f"{expression} and on (job, instance) primd_build_info"


def figure(title: str, unit: str, query: str) -> stat.Panel:
    return (
        stat.Panel()
        .title(title)
        .datasource(SOURCE)
        .unit(unit)
        .color_mode(BigValueColorMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).instant())
        .span(GRID_WIDTH // 6)
        .height(4)
    )


def graph(title: str, description: str, unit: str, queries: Queries) -> timeseries.Panel:
    legend = (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(LegendDisplayMode.LIST)
        .placement(LegendPlacement.BOTTOM)
    )
    tooltip = common.VizTooltipOptions().mode(TooltipDisplayMode.MULTI).sort(SortOrder.DESCENDING)
    panel = (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .unit(unit)
        .min(0)
        .legend(legend)
        .tooltip(tooltip)
        .span(GRID_WIDTH // 3)
        .height(8)
    )
    for index, (name, query) in enumerate(queries.items()):
        target = prometheus.Dataquery().ref_id(chr(ord("A") + index))
        panel.with_target(target.expr(query).legend_format(name).range())
    return panel


def overview() -> list[stat.Panel]:
    requests = total(rate("primd_requests_total"))
    successes = total(rate("primd_requests_total", 'code="OK"'))
    return [
        figure("Healthy devices", units.Short, total(series("primd_device_healthy"))),
        figure("Requests", units.RequestsPerSecond, requests),
        figure("Failed", units.PercentUnit, f"1 - {successes} / ({active(requests)})"),
        figure("Latency, p99", units.Seconds, quantile(0.99, "primd_request_duration_seconds")),
        figure("Lane load", units.PercentUnit, f"avg({rate('primd_lane_busy_seconds_total')})"),
        figure("Resident arrays", units.BytesIEC, total(series("primd_resident_bytes"))),
    ]


def requests() -> list[timeseries.Panel]:
    stages = "primd_request_stage_duration_seconds"
    return [
        graph(
            "Rate",
            "Requests answered, whatever their code.",
            units.RequestsPerSecond,
            {"{{operation}}": active(total(rate("primd_requests_total"), "operation"))},
        ),
        graph(
            "Errors",
            "By gRPC code, the callers' own mistakes included.",
            units.RequestsPerSecond,
            {
                "{{code}}": total(rate("primd_requests_total", 'code!="OK"'), "code"),
                "UNAUTHENTICATED": total(rate("primd_unauthenticated_total")),
            },
        ),
        graph(
            "Latency",
            "From a request's arrival to its answer, so without the network.",
            units.Seconds,
            {
                "{{operation}} p50": quantile(0.5, "primd_request_duration_seconds", "operation"),
                "{{operation}} p99": quantile(0.99, "primd_request_duration_seconds", "operation"),
            },
        ),
        graph(
            "Latency by stage, mean",
            "Where a successful request spends its time.",
            units.Seconds,
            {"{{stage}}": ratio(f"{stages}_sum", f"{stages}_count", "stage")},
        ),
        graph(
            "Latency by stage, p99",
            "A long queue with idle lanes means that requests wait for arrays.",
            units.Seconds,
            {"{{stage}}": quantile(0.99, stages, "stage")},
        ),
        graph(
            "Queue",
            "Admitted requests count against the limit until their response has left.",
            units.Short,
            {
                "admitted": total(series("primd_queued_requests")),
                "waiting": total(series("primd_queue_depth")),
            },
        ),
        graph(
            "Slow requests",
            "Those over --slow-request-seconds. The daemon's log describes up to 10 a second.",
            units.RequestsPerSecond,
            {"{{instance}}": rate("primd_slow_requests_total")},
        ).span(GRID_WIDTH),
    ]


def local_path() -> list[timeseries.Panel]:
    share = ratio("primd_local_requests_total", "primd_requests_total", "instance")
    return [
        graph(
            "Local requests",
            "The share that came through shared memory. Only clients on the daemon's node can.",
            units.PercentUnit,
            {"{{instance}}": share},
        ),
        graph(
            "Slots",
            "At the limit no call fails, but elements travel in messages.",
            units.Short,
            {
                "{{instance}} in use": series("primd_slots"),
                "{{instance}} limit": series("primd_slots_limit"),
            },
        ),
        graph(
            "Streams",
            "By gRPC and by the local path. At the limit new ones are refused.",
            units.Short,
            {
                "{{instance}} open": series("primd_streams"),
                "{{instance}} limit": series("primd_streams_limit"),
            },
        ),
    ]


def devices() -> list[timeseries.Panel]:
    busy = rate("primd_lane_busy_seconds_total")
    kernels = ratio("primd_kernel_bytes_total", "primd_kernel_seconds_total", "operation")
    return [
        graph(
            "Batch size",
            "Mean requests fused into one launch. It grows with the load.",
            units.Short,
            {"{{operation}}": ratio("primd_batch_size_sum", "primd_batch_size_count", "operation")},
        ),
        graph(
            "Batches",
            "By the kernel that moved the most.",
            units.OpsPerSecond,
            {"{{operation}}": active(total(rate("primd_batches_total"), "operation"))},
        ),
        graph(
            "Lane load",
            "The share of time that a device's lanes spend on batches.",
            units.PercentUnit,
            {"{{instance}} {{device}}": f"avg by (instance, device) ({busy})"},
        ),
        graph(
            "Memory bandwidth",
            "Bytes that kernels read and write, over the time that they run.",
            units.BytesPerSecondSI,
            {"{{operation}}": kernels},
        ),
        graph(
            "Transfers",
            "Between the host and the devices.",
            units.BytesPerSecondSI,
            {"{{direction}}": total(rate("primd_transfer_bytes_total"), "direction")},
        ),
        graph(
            "CPU",
            "Cores in use. On a GPU, a steady flow of requests keeps one or two spinning.",
            units.Short,
            {"{{instance}}": of_daemons(rate("process_cpu_seconds_total"))},
        ),
    ]


def memory() -> list[timeseries.Panel]:
    return [
        graph(
            "Device memory",
            "What is in use counts every process on a GPU, and is 0 on the CPU.",
            units.BytesIEC,
            {
                "{{instance}} {{device}} arrays": series("primd_resident_bytes"),
                "{{instance}} {{device}} limit": series("primd_resident_quota_bytes"),
                "{{instance}} {{device}} in use": series("primd_device_memory_used_bytes"),
            },
        ),
        graph(
            "Host memory",
            "Compare the process with its container's limit. Clients pay for shared and slots.",
            units.BytesIEC,
            {
                "{{instance}} process": of_daemons(series("process_resident_memory_bytes")),
                "{{instance}} queued": series("primd_queued_bytes"),
                "{{instance}} shared": series("primd_shared_bytes"),
                "{{instance}} pinned": total(series("primd_pinned_memory_bytes"), "instance"),
                "{{instance}} slots": f"{series('primd_slots')} * {SLOT_BYTES}",
            },
        ),
        graph(
            "Arrays",
            "With temporary results. A fall to 0 may be a restart.",
            units.Short,
            {"{{instance}} {{device}}": series("primd_resident_arrays")},
        ),
    ]


def saving() -> list[timeseries.Panel]:
    written = "primd_state_written_bytes_total"
    disk = ratio(written, "primd_state_write_seconds_total", "instance")
    return [
        graph(
            "Named arrays",
            "Failing, behind and lost need someone to act. With saving off, all are off.",
            units.Short,
            {"{{state}}": total(series("primd_named_arrays"), "state")},
        ),
        graph(
            "Disk space",
            "To save an array again takes room for its old and its new file at once.",
            units.BytesIEC,
            {
                "{{instance}} checkpoints": series("primd_state_bytes"),
                "{{instance}} room": series("primd_state_room_bytes"),
                "{{instance}} unsaved": series("primd_state_unsaved_bytes"),
            },
        ),
        graph(
            "Oldest unsaved change",
            "How far back a crash would set an array.",
            units.Seconds,
            {"{{instance}}": series("primd_state_unsaved_seconds")},
        ),
        graph(
            "Writing",
            "With large arrays, the rate while writing is what a stop can count on.",
            units.BytesPerSecondIEC,
            {"{{instance}} mean": rate(written), "{{instance}} while writing": disk},
        ),
        graph(
            "Failed saves",
            "Each is tried again. The daemon's log gives the cause.",
            units.OpsPerSecond,
            {"{{instance}}": rate("primd_state_failures_total")},
        ),
        graph(
            "Time to load",
            "At the last start. A replica does not answer meanwhile.",
            units.Seconds,
            {"{{instance}}": series("primd_state_load_seconds")},
        ),
    ]


def tenants() -> list[timeseries.Panel]:
    refusals = total(rate("primd_tenant_refusals_total"), "tenant, reason")
    return [
        graph(
            "Work by tenant",
            "Bytes read and written. Lanes are shared by work, so slow kernels get fewer.",
            units.BytesPerSecondSI,
            {"{{tenant}}": active(total(rate("primd_tenant_served_bytes_total"), "tenant"))},
        ),
        graph(
            "Memory by tenant",
            "Arrays are on the devices; the others are on the host.",
            units.BytesIEC,
            {
                "{{tenant}} arrays": total(series("primd_tenant_resident_bytes"), "tenant"),
                "{{tenant}} queued": total(series("primd_tenant_queued_bytes"), "tenant"),
                "{{tenant}} shared": total(series("primd_tenant_shared_bytes"), "tenant"),
            },
        ),
        graph(
            "Refusals by tenant",
            "Requests that met a limit, a quota or a full queue.",
            units.RequestsPerSecond,
            {"{{tenant}} {{reason}}": refusals},
        ),
    ]


def build() -> dashboard.Dashboard:
    source = dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
    instance = (
        dashboard.QueryVariable("instance")
        .label("Instance")
        .datasource(SOURCE)
        .query("label_values(primd_build_info, instance)")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")
        .current(VariableOption(text="All", value="$__all"))
    )
    board = (
        dashboard.Dashboard("primd")
        .uid("primd")
        .tags(["primd"])
        .timezone("browser")
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(source)
        .with_variable(instance)
    )
    for summary in overview():
        board.with_panel(summary)
    for row in (requests, local_path, devices, memory, saving, tenants):
        board.with_row(dashboard.Row(row.__name__.replace("_", " ").capitalize()))
        for panel in row():
            board.with_panel(panel)
    return board


if __name__ == "__main__":
    model = build().build()
    # Links to a panel need its id, which the builders leave out.
    for number, panel in enumerate(model.panels or [], start=1):
        panel.id_val = number
    print(JSONEncoder(sort_keys=True, indent=2).encode(model))

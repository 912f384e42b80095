import pytest

from berth_contract.gates import GATES
from berth_estimator import main as estimator
from berth_kube.flags import IGNORED
from berth_scheduler import main as scheduler
from tests.support.chart import DEPLOY


def test_go_spellings():
    flags = scheduler.read_flags(
        ["--leader-elect=false", "--enable-scheduler-estimator", "-v=4", "--descheduling-interval", "1m30s"]
    )
    assert (flags.leader_elect, flags.enable_scheduler_estimator) == (False, True)
    assert (flags.v, flags.descheduling_interval) == (4, 90)


def test_flags_without_meaning_are_accepted_and_listed():
    flags = estimator.read_flags(
        ["--cluster-name=m1", "--parallelism=8", "--log_dir=/x", "--feature-gates=Failover=true"]
    )
    assert flags.ignored == ["--log-dir", "--parallelism", "Failover"]


@pytest.mark.parametrize(
    ("given", "off"),
    [
        ("AllAlpha=true,AllBeta=true", set()),
        ("AllBeta=false", {"CustomizedClusterResourceModeling"}),
        ("WorkloadAffinity=true,AllAlpha=false,AllBeta=false", set(GATES) - {"WorkloadAffinity"}),
    ],
)
def test_gates_are_on_unless_turned_off_and_names_beat_classes(given, off):
    assert set(GATES) - scheduler.read_flags([f"--feature-gates={given}"]).gates == off


def test_an_estimator_that_dials_out_has_no_port_unless_it_is_asked_to():
    def port(*given):
        return estimator.read_flags(["--cluster-name=m1", *given]).server_port

    dialling = [f"--scheduler-{each}" for each in ("address=hub:1", "ca-file=a", "cert-file=c", "key-file=k")]
    assert (port(), port(*dialling), port(*dialling, "--server-port=10352")) == (10352, None, 10352)


def test_the_address_flags_of_old_releases():
    flags = scheduler.read_flags(["--bind-address=127.0.0.1", "--secure-port=10351"])
    assert flags.metrics_bind_address == flags.health_probe_bind_address == ("127.0.0.1", 10351)


@pytest.mark.parametrize(
    ("program", "given", "complaint"),
    [
        (scheduler, "--enable-scheduler-estimater", "--enable-scheduler-estimater"),
        (scheduler, "--enable-sched", "--enable-sched"),
        (scheduler, "--feature-gates=WorkloadAfinity=true", "unknown feature gate 'WorkloadAfinity'"),
        (scheduler, "--scheduler-estimator-timeout=3", "--scheduler-estimator-timeout"),
        (scheduler, "--leader-elect-lease-duration=5s", "-renew-deadline < -lease-duration"),
        (scheduler, "--scheduler-estimator-cert-file=c", "needs --scheduler-estimator-key-file"),
        (
            scheduler,
            "--scheduler-estimator-cert-file=c --scheduler-estimator-key-file=k",
            "needs --scheduler-estimator-ca-file",
        ),
        (scheduler, "--estimator-listen-address=:1", "needs --estimator-listen-cert-file"),
        (
            scheduler,
            "--estimator-listen-address=:1 --estimator-listen-cert-file=c --estimator-listen-key-file=k",
            "needs --estimator-listen-client-ca-file",
        ),
        (estimator, "--cluster-name=m --scheduler-address=hub:1", "needs --scheduler-ca-file"),
        (estimator, "--cluster-name=m --scheduler-address=hub", "--scheduler-address"),
        (estimator, "--cluster-name=m --scheduler-key-file=k", "needs --scheduler-address"),
        (estimator, "--v=2", "--cluster-name is required"),
        (estimator, "--cluster-name=m --grpc-auth-cert-file=c", "needs --grpc-auth-key-file"),
        (estimator, "--cluster-name=m --grpc-client-ca-file=c", "needs --grpc-auth-cert-file"),
    ],
)
def test_a_mistake_is_an_error_that_names_the_flag(program, given, complaint, capsys):
    with pytest.raises(SystemExit, match="2"):
        program.read_flags(given.split())
    assert complaint in capsys.readouterr().err


@pytest.mark.parametrize("program", [scheduler, estimator])
def test_every_flag_is_documented(program):
    page = (DEPLOY.parent / "docs" / "flags.md").read_text()
    names = [
        word.strip(",") for word in program.define_flags().format_help().split() if word.startswith("--")
    ]
    assert [name for name in [*names, *(f"--{each}" for each in IGNORED)] if name.strip(".") not in page] == [
        "--help"
    ]

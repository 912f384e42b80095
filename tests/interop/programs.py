"""One scenario's schedulers and estimators. Each method returns once what it started is working."""

import signal

from berth_kube import kinds
from berth_sandbox.process import is_listening
from tests.support.stage import metric


class Programs:
    def __init__(self, plane, members, side):
        self._plane, self._members, self._side = plane, members, side
        self._started = []
        #: Each is a scheduler, with its descheduler if that is a program. The first leads.
        self._replicas = []
        self.estimators = {}

    @property
    def leader(self):
        return self._replicas[0][0]

    def run_estimators(self, *flags, side=None, only=None):
        """In place of those that are running."""
        side, names = side or self._side, only or list(self._members)
        for name in names:
            self.stop_estimator(name)
            self.estimators[name] = side.start_estimator(self._members[name], flags)
            self._started.append(self.estimators[name])
        for name in names:
            port = self._members[name].estimator_port
            self.estimators[name].process.wait_until(lambda port=port: is_listening(port))
            if side.is_berth:
                self.estimators[name].wait_until_ready()

    def run_dialling_estimator(self, name, *flags, side=None):
        """It has no port, and this does not wait for it to reach a scheduler."""
        self.stop_estimator(name)
        self.estimators[name] = (side or self._side).start_estimator(
            self._members[name], flags, has_port=False
        )
        self._started.append(self.estimators[name])

    def stop_estimator(self, name, how=signal.SIGTERM):
        if name in self.estimators:
            self.estimators.pop(name).process.stop(how)

    def run_scheduler(self, *flags, side=None, deschedule=False):
        """In place of those that are running."""
        before = self._lease_holder()
        self.stop_schedulers()
        self.add_standby(*flags, side=side, deschedule=deschedule)
        self._wait_for_leader_after(before)

    def add_standby(self, *flags, side=None, deschedule=False):
        side = side or self._side
        replica = side.start_scheduler(self._plane, flags, deschedule=deschedule)
        self._replicas.append(replica)
        self._started += replica
        scheduler = replica[0]
        scheduler.process.wait_until(lambda: scheduler.fetch("/readyz" if side.is_berth else "/healthz"))
        if side.is_berth and "--enable-scheduler-estimator=false" not in flags:
            self._wait_for_estimators(scheduler)

    def stop_leader(self, how=signal.SIGKILL):
        """Its standby takes over."""
        before = self._lease_holder()
        for program in self._replicas.pop(0):
            program.process.stop(how)
        self._wait_for_leader_after(before)

    def stop_schedulers(self):
        while self._replicas:
            for program in self._replicas.pop():
                program.process.stop(signal.SIGTERM)

    def finish(self):
        """Returns each program's log."""
        for each in self._started:
            each.process.stop()
        return {each.process.log.stem: each.process.output() for each in self._started}

    def _wait_for_estimators(self, scheduler):
        scheduler.process.wait_until(
            lambda: all(metric(scheduler, "berth_estimator_up", cluster=name) for name in self.estimators), 30
        )

    def _lease_holder(self):
        leases = self._plane.items(
            kinds.LEASES, "karmada-system", fieldSelector="metadata.name=karmada-scheduler"
        )
        return leases[0]["spec"].get("holderIdentity") if leases else None

    def _wait_for_leader_after(self, before):
        self.leader.process.wait_until(lambda: self._lease_holder() not in (before, None, ""), 30)

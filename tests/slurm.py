"""A real Slurm with two nodes on this machine. It admits only those who reach its own munge, with a key of its own."""

import getpass
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.servers import wait_for
from tests.services import free_port

NODES = ("node1", "node2")
CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/ended-jobs
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1000
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
ReturnToService=1
KillWait=3
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs=4 RealMemory=8000
NodeName=node2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs=4 RealMemory=8000
PartitionName=normal Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


class Slurm:
    def __enter__(self):
        self.folder, self._daemons = Path(tempfile.mkdtemp(prefix="optserver-slurm-")), {}
        self.folder.chmod(0o755)  # munge insists
        self.env = {"SLURM_CONF": str(self.folder / "slurm.conf")}
        settings = {"folder": self.folder, "user": getpass.getuser(), "ports": [free_port() for _ in range(3)]}
        (self.folder / "slurm.conf").write_text(CONFIGURATION.format(**settings))
        (key := self.folder / "munge.key-file").touch(0o600)
        key.write_bytes(os.urandom(128))
        try:
            self.start("munged")
            wait_for((self.folder / "munge.socket").exists, 20)
            for name in ("slurmctld", *NODES):
                self.start(name)
            wait_for(lambda: self.call("sinfo", "-hN", "-p", "normal", "-o", "%T").split() == ["idle", "idle"], 60)
        except BaseException:
            self._stop_daemons()
            raise
        return self

    def __exit__(self, *error):
        try:
            self.empty_queue()
        finally:
            self._stop_daemons()
        shutil.rmtree(self.folder)

    def start(self, name):
        """munged, slurmctld or a node."""
        files = [f"--{kind}={self.folder}/munge.{kind}" for kind in ("socket", "key-file", "pid-file", "seed-file")]
        commands = {"munged": ["munged", "--foreground", *files], "slurmctld": ["slurmctld", "-D"]}
        program, *options = commands.get(name, ["slurmd", "-D", "-N", name])
        found = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
        assert found, f"{program} is not installed; `make test` installs it or says how"
        with (self.folder / f"{name}.log").open("a") as log:
            self._daemons[name] = subprocess.Popen([found, *options], env=os.environ | self.env, stdout=log, stderr=log)

    def stop(self, name):
        self._daemons[name].terminate()
        self._daemons.pop(name).wait()

    def call(self, *command, **env):
        done = subprocess.run(command, env=os.environ | self.env | env, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def answers(self):
        return subprocess.run(["scontrol", "ping"], env=os.environ | self.env, capture_output=True).returncode == 0

    def jobs(self, states="pending,running,suspended,completing"):
        """Their ids."""
        return self.call("squeue", "--noheader", "--format=%i", f"--states={states}").split()

    def ended_jobs(self):
        """Slurm's own record of each, such as {"JobId": "7", "JobState": "PREEMPTED", "WorkDir": ...}."""
        lines = (self.folder / "ended-jobs").read_text().splitlines()
        return [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines]

    def empty_queue(self):
        self.call("scancel", "--me")
        wait_for(lambda: not self.jobs())

    def _stop_daemons(self):
        while self._daemons:
            (daemon := self._daemons.popitem()[1]).kill()
            daemon.wait()

"""What is left to do under a path, told from its folders alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from yoked.core.arguments import argument
from yoked.core.errors import InputError, YokedError, printable
from yoked.runner.execute.budget import nearest_budget
from yoked.runner.execute.drivers import Failures
from yoked.runner.execute.work import Work
from yoked.runner.messages import command, log
from yoked.runner.participants import addressed, adjusted, secrets_to_give, server_of
from yoked.runner.plan.followers import Followers
from yoked.runner.plan.lay_out import Job
from yoked.runner.plan.yoke import extend
from yoked.runner.session.reading import Session, check_consent
from yoked.runner.studies.folder import StoredStudy
from yoked.storage.folder import Info, Yoke
from yoked.storage.study_record import PEOPLE, read_study, study_holding
from yoked.storage.withheld import WITH_SECRETS


class Resumption:
    def __init__(
        self, path: Path, folders: Sequence[Path], options: Mapping[str, object], base_url: str | None
    ) -> None:
        """`folders` are the sessions at or under `path`. The options and the address are for those that go on."""
        self._path, self._is_alone = path, list(folders) == [path]
        self._options, self._base_url = options, base_url
        self.damaged: Failures = {}
        self.asking: list[tuple[Path, Info]] = []
        self._jobs: list[Job] = []
        self._longer: dict[Path, Yoke] = {}
        self._studies: dict[Path, StoredStudy] = {}
        sessions = self._opened(folders)
        for home in {study_holding(session.path) for session in sessions}:
            if home and (record := read_study(home)):
                self._studies[home] = StoredStudy(home, record)
        people = [person for study in self._studies.values() for person in study.people]
        self._followers = Followers({session.id: session for session in (*sessions, *people)})
        for session in sessions:
            if job := self._job_for(session):
                self._add(session, job)
        self._check_secrets()

    def _check_secrets(self) -> None:
        """No session stores them. Those that are given again must not reach a server that they were not meant for."""
        going_on = [info.participant for _, info in self.asking]
        for key in self._options:
            if not key.endswith((*WITH_SECRETS, "api_key_env")):
                continue
            takers = [who for who in going_on if addressed({key: None}, who.adapter)]
            if len(servers := {server_of(who, key) for who in takers}) > 1:
                raise InputError(
                    f"{argument('options', key)} would go to {len(servers)} servers. Write "
                    f"{argument('options', 'PARTICIPANT:KEY=VALUE')} for each, or resume their sessions one by one."
                )
        if lacking := dict.fromkeys(key for who in going_on for key in secrets_to_give(who)):
            flags = " ".join(argument("options", f"{key}=…") for key in lacking)
            raise InputError(
                f"No session stores the secrets in its options, so give them again: {printable(flags)}\n"
                'A secret that is written as "$NAME" is read from that variable, and need not be given again.'
            )

    def _opened(self, folders: Sequence[Path]) -> list[Session]:
        sessions = []
        for folder in folders:
            try:
                sessions.append(Session(folder))
            except YokedError as error:
                if self._is_alone:
                    raise
                self.damaged[folder] = error
        return sessions

    def _job_for(self, session: Session) -> Job | None:
        """None for a session that goes on only if it is named alone."""
        job = Job(session.path, session.info.participant)
        if self._is_alone:
            check_consent(session.path, session.info)
            return job
        if study_holding(session.path, PEOPLE):  # a copy
            return None
        if job.who.kind == "human" and session.state != "complete":
            log.warning("A person's session resumes only by its own name: %s", command("yoked", "resume", session.path))
            return None
        if home := study_holding(session.path):
            return self._studies[home].in_its_cell(job, session.info)
        return job

    def _add(self, session: Session, job: Job) -> None:
        if yoke := self._followers.longer_yoke(session):
            self._longer[session.path] = yoke
        goes_on = yoke is not None or session.state != "complete"
        if (self._options or self._base_url) and (goes_on or self._is_alone):
            job = replace(job, who=adjusted(job.who, self._options, self._base_url))
        if goes_on:
            self.asking.append((session.path, session.info.model_copy(update={"participant": job.who})))
        self._jobs.append(job)

    def work(self) -> Work:
        return Work(nearest_budget(self._path).folder, self.asking, self._lay_out, self._is_alone)

    def _lay_out(self) -> list[Job]:
        for study in self._studies.values():
            study.copy_people()
        for folder, yoke in self._longer.items():
            extend(folder, yoke)
        if len(self._studies) == 1 and all(job.cell for job in self._jobs):
            return self._jobs
        return [replace(job, cell=None) for job in self._jobs]  # only one study's cells can be kept even

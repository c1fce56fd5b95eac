"""nur as a Harbor agent. docs/terminal-bench.md says how to run it."""

import asyncio
import json
import shlex
from pathlib import Path
from typing import override

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from pydantic import Field

INSTALLED = "/installed-agent/nur"
TRAJECTORY = "trajectory.json"
# Harbor's names for providers, where nur's differ.
PROVIDERS = {"google": "gemini", "together_ai": "together", "fireworks_ai": "fireworks"}


class NurOptions(InstalledAgentOptions):
    binary: str = Field(description="The path of a static Linux build of nur on this machine.")
    flags: str = Field(default="", description="More of nur's flags, such as '--effort high'.")


class Nur(BaseInstalledAgent):
    capabilities = AgentCapabilities(atif=True)
    options_model = NurOptions
    options: NurOptions

    @staticmethod
    @override
    def name() -> str:
        return "nur"

    @override
    def get_version_command(self) -> str:
        return f"{INSTALLED} --version"

    @override
    def parse_version(self, stdout: str) -> str:
        return stdout.strip().removeprefix("nur ")

    @override
    async def install(self, environment: BaseEnvironment) -> None:
        await self.ensure_system_dependencies(environment, ("bash",))
        await environment.upload_file(Path(self.options.binary).expanduser(), INSTALLED)
        await self.exec_as_root(environment, f"chmod 755 {INSTALLED} && {INSTALLED} --version")

    @override
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        logs = shlex.quote(str(self.environment_logs_dir))
        # Piped input is data, so a task that starts with "/" or holds "@" is taken as it is.
        task = shlex.quote(self.render_instruction(instruction))
        command = f"printf %s {task} | {shlex.join(self._arguments())} >{logs}/nur.json 2>{logs}/nur.log"
        # Exit 3 is a limit such as repetition, and 4 a failed check. The verifier judges what is there.
        command += f"; code=$?; tail -n 20 {logs}/nur.log; case $code in 3|4) ;; *) exit $code;; esac"
        try:
            await self.exec_as_agent(environment, command, env=self._variables())
        except asyncio.CancelledError:
            # The time is up, so nur must not work on while the verifier runs.
            await environment.exec(f"{INSTALLED} stop")
            raise
        finally:
            await environment.exec(f"{INSTALLED} sessions export --format atif >{logs}/{TRAJECTORY}")

    @override
    def populate_context_post_run(self, context: AgentContext) -> None:
        try:
            totals = json.loads((self.logs_dir / TRAJECTORY).read_text())["final_metrics"]
        except (OSError, ValueError) as error:
            self.logger.warning("nur left no trajectory, so its tokens and cost are unknown: %s", error)
            return
        context.n_input_tokens = totals["total_prompt_tokens"]
        context.n_cache_tokens = totals["total_cached_tokens"]
        context.n_output_tokens = totals["total_completion_tokens"]
        context.cost_usd = totals["total_cost_usd"]

    def _provider_and_model(self) -> tuple[str | None, str]:
        if not self.model_name:
            raise ValueError("Name a model with --model, such as anthropic/claude-sonnet-5-5.")
        provider, slash, model = self.model_name.partition("/")
        return (PROVIDERS.get(provider, provider), model) if slash else (None, self.model_name)

    def _arguments(self) -> list[str]:
        provider, model = self._provider_and_model()
        arguments = [INSTALLED, "-p", "--mode", "yolo", "--keep-jobs", "--output", "json", "--model", model]
        arguments += ["--set", "max_turns=0", "--set", "max_prompt_cost_usd=0"]
        return arguments + (["--provider", provider] if provider else []) + shlex.split(self.options.flags)

    def _variables(self) -> dict[str, str]:
        """Only the chosen provider's key enters the task's container."""
        provider, _ = self._provider_and_model()
        names = ["NUR_API_KEY", "NUR_BASE_URL", "NUR_API"] + ([f"{provider.upper()}_API_KEY"] if provider else [])
        return {name: value for name in names if (value := self._get_env(name))}

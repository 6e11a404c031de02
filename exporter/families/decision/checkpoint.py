"""Loading and validating a Laya checkpoint, which is only ever read."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from tabship.core.cases.file import read_questions
from tabship.core.documents import validate
from tabship.core.errors import InputError, first_line
from tabship.core.files import read_json, sha256_of_file, sha256_of_json
from tabship.core.held_files import scratch_folder
from tabship.core.manifest import META_NAME
from tabship.core.output import write_text
from tabship.core.progress import Progress
from tabship.exporter import hub
from tabship.exporter.families.decision.config import TOKENIZER_NAME, AgentConfig, DecisionMeta, SpecialTokens
from tabship.exporter.families.decision.graph import DecisionGraph
from tabship.exporter.families.decision.settings import DecisionSettings
from tabship.exporter.families.decision.temperatures import calibration
from tabship.exporter.families.protocol import Checkpoint, ExportOptions, Reference
from tabship.exporter.graph.modernbert import EncoderConfig
from tabship.exporter.partial_checkpoints import require_merged
from tabship.exporter.tensors import TensorFile
from tabship.exporter.text.config_versions import keys_for_transformers_4
from tabship.exporter.text.folder import copy_settings, read_object
from tabship.exporter.text.tokenizer import (
    TOKENIZER_CONFIG_NAME,
    TOKENIZER_REMEDY,
    load_tokenizer,
    require_fitting,
    respelled_for_transformers_4,
    special_ids,
)
from tabship.exporter.variants import Blueprint
from tabship.exporter.vocabulary.scripts import Scripts, flagging
from tabship.exporter.vocabulary.trimming import count_kept, kept_ids, trimmed_definition

_CONFIG_NAME = "rl_agent_config.json"
_QUESTIONS_NAME = "questions.json"
_OPTIONAL_TOKENIZER_FILES = ("special_tokens_map.json", "added_tokens.json")
_TOKENIZER_FILES = (TOKENIZER_NAME, TOKENIZER_CONFIG_NAME, *_OPTIONAL_TOKENIZER_FILES)
_TOKENIZER_CONFIG = f"tokenizer/{TOKENIZER_CONFIG_NAME}"
_ENCODER_CONFIG = "encoder/config.json"


def _as_laya_leaves_it(tokenizer_config: Path) -> dict[str, Any]:
    """`laya.load` respells this file in place, which must not make it another checkpoint."""
    config = respelled_for_transformers_4(read_object(tokenizer_config))
    if config.get("tokenizer_class") in (None, "TokenizersBackend"):
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
    return {key: config[key] for key in sorted(config) if key not in ("backend", "is_local")}


def _calibration_file(options: ExportOptions) -> Path | None:
    path = DecisionSettings(**options.own).laya_calibration
    return Path(path) if path else None


def _scripts(options: ExportOptions) -> Scripts | None:
    scripts = Scripts.named(DecisionSettings(**options.own).scripts)
    if scripts and not scripts.covers("question"):
        raise InputError("A decision model words its questions with some English of its own. Add latin to --scripts.")
    return scripts


class DecisionCheckpoint(Checkpoint):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        config_path = folder / _CONFIG_NAME
        self._raw_config = read_json(config_path)
        self._config = validate(AgentConfig, self._raw_config, str(config_path), "Correct it, or restore the file.")
        self._tensors = TensorFile(folder / "model.safetensors")
        require_merged(self._tensors.shapes, self._tensors.path)
        encoder_path = self._part("encoder", ["config.json"]) / "config.json"
        self._encoder = EncoderConfig.read(encoder_path)
        expected = {**self._encoder.shapes("encoder."), **self._config.head_shapes(self._encoder.hidden_size)}
        self._tensors.require_exactly(expected, f"the two configuration files ({config_path}, {encoder_path})")
        self.parameters = self._tensors.parameters
        self.multiply_adds_per_token = sum(math.prod(shape) for name, shape in expected.items() if ".layers." in name)

        self._tokenizer_folder = self._part("tokenizer", list(_TOKENIZER_FILES))
        self._json_files = {_CONFIG_NAME: config_path, _ENCODER_CONFIG: encoder_path}
        for name in _TOKENIZER_FILES:
            if name not in _OPTIONAL_TOKENIZER_FILES or (self._tokenizer_folder / name).exists():
                self._json_files[f"tokenizer/{name}"] = self._tokenizer_folder / name

    def _part(self, name: str, files: list[str]) -> Path:
        """The checkpoint's own subfolder, or else the base encoder's files, as laya falls back to."""
        for folder in (self._folder / name, Path(self._config.encoder)):
            if folder.is_dir():
                return folder
        try:
            return hub.download(self._config.encoder, None, files)
        except InputError as error:
            raise InputError(f"{self._folder / name} is missing, so the base encoder's was tried: {error}") from error

    def sha256(self) -> str:
        digests = {name: sha256_of_file(path) for name, path in self._json_files.items()}
        digests[_TOKENIZER_CONFIG] = sha256_of_json(_as_laya_leaves_it(self._json_files[_TOKENIZER_CONFIG]))
        return sha256_of_json([sha256_of_file(self._tensors.path), digests])

    def first_release_files(self) -> list[Path]:
        uncovered = (_TOKENIZER_CONFIG, "tokenizer/added_tokens.json")
        return [self._tensors.path, *(path for name, path in self._json_files.items() if name not in uncovered)]

    def side_files(self, options: ExportOptions) -> list[Path]:
        return [self._folder / _QUESTIONS_NAME, *filter(None, [_calibration_file(options)])]

    @contextmanager
    def _view(self, with_weights: bool = True) -> Iterator[Path]:
        """A stand-in folder for laya and transformers, which may rewrite files, and would run code named there."""
        with scratch_folder() as view:
            for name, path in self._json_files.items():
                copy_settings(path, view / name)
            if with_weights:
                self._tensors.present_at(view / "model.safetensors")
            yield view

    @cached_property
    def _tokenizer(self) -> Any:
        with self._view(with_weights=False) as view:
            tokenizer = load_tokenizer(view / "tokenizer", self._tokenizer_folder)
        for role in ("cls", "sep", "mask", "pad"):
            if getattr(tokenizer, f"{role}_token_id") is None:
                raise InputError(f"{self._tokenizer_folder} names no {role}_token. {TOKENIZER_REMEDY}")
        if tokenizer.truncation_side != "right":
            raise InputError(
                f"{self._tokenizer_folder} has a `truncation_side` of {tokenizer.truncation_side!r}, so laya keeps the "
                "end of a long option, where a page keeps its beginning. Set it to 'right' in tokenizer_config.json."
            )
        require_fitting(tokenizer, self._tokenizer_folder, self._encoder.vocab_size)
        return tokenizer

    def count_tokens(self, scripts: Scripts) -> tuple[int, int]:
        return count_kept(self._tokenizer, scripts)

    def write_assets(self, folder: Path, options: ExportOptions, progress: Progress) -> list[str]:
        config, tokenizer = self._config, self._tokenizer
        calibrated = calibration(config, self._raw_config, _calibration_file(options), progress)
        meta = DecisionMeta(
            max_len=config.max_len,
            head_max_len=config.head_max_len,
            row_len=config.row_len,
            window_radius=self._encoder.window_radius,
            option_layout=config.option_layout,
            special_tokens=SpecialTokens(
                cls=tokenizer.cls_token_id,
                sep=tokenizer.sep_token_id,
                mask=tokenizer.mask_token_id,
                pad=tokenizer.pad_token_id,
                mask_text=tokenizer.mask_token,
            ),
            clean_up_tokenization_spaces=bool(tokenizer.clean_up_tokenization_spaces),
            temperature=calibrated.temperature,
            temperature_by_options=calibrated.temperature_by_options,
            binning_map=calibrated.binning_map,
            questions=self._own_questions(progress),
            min_confidence=(config.training and config.training.abstention_thresholds) or None,
            notice=config.notice,
            scripts=_scripts(options),
        )
        write_text(folder / META_NAME, meta.to_json())
        write_text(folder / TOKENIZER_NAME, trimmed_definition(tokenizer, meta.scripts))
        return [META_NAME, TOKENIZER_NAME]

    def _own_questions(self, progress: Progress) -> dict[str, Any] | None:
        path = self._folder / _QUESTIONS_NAME
        if not path.exists():
            return None
        from laya import Agent

        usable = {}
        for name, question in read_questions(path).items():
            try:
                Agent._check_question(name, question)
                usable[name] = question
            except ValueError as error:
                # laya-train lists the questions that it skipped as well.
                progress.warn(f"{path}: left out {first_line(error)}.")
        return usable or None

    def blueprint(self, options: ExportOptions) -> Blueprint:
        graph = DecisionGraph(self._config, self._encoder, special_ids(self._tokenizer), options.target)
        kept = kept_ids(self._tokenizer, _scripts(options))
        return Blueprint(options, self._tensors, graph.build, only_gaps_count=True, kept_ids=kept)

    def reference(self, assets: Path) -> Reference:
        from tabship.exporter.families.decision.laya_agent import load_reference

        with self._view() as view:
            if keys := keys_for_transformers_4(self._json_files[_ENCODER_CONFIG]):
                write_text(view / _ENCODER_CONFIG, json.dumps(read_json(view / _ENCODER_CONFIG) | keys))
            meta = DecisionMeta.read(assets / META_NAME)
            answer, layers = load_reference(view, assets, meta)
            return Reference(flagging(answer, meta.scripts), layers)

"""Builds `--model blda`: LDA's sampler, with its background path switched on."""

from crosscurrent.models.blda.settings import BldaSettings
from crosscurrent.models.contract import HashWords
from crosscurrent.models.lda.chain import Priors
from crosscurrent.models.lda.method import LdaMethod
from crosscurrent.models.pooled.adapter import PooledModel
from crosscurrent.models.settings import ModelSettings


def build(common: ModelSettings, own: BldaSettings, hash_words: HashWords) -> PooledModel:
    priors = Priors(own.alpha, own.beta, own.background_weight, own.threshold or 1.0)
    return PooledModel(LdaMethod(common, own, priors), own.min_documents, common.max_words)

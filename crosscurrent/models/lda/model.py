"""Builds `--model lda`."""

from crosscurrent.models.contract import HashWords
from crosscurrent.models.lda.chain import Priors
from crosscurrent.models.lda.method import LdaMethod
from crosscurrent.models.lda.settings import LdaSettings
from crosscurrent.models.pooled.adapter import PooledModel
from crosscurrent.models.settings import ModelSettings


def build(common: ModelSettings, own: LdaSettings, hash_words: HashWords) -> PooledModel:
    return PooledModel(LdaMethod(common, own, Priors(own.alpha, own.beta)), own.min_documents, common.max_words)

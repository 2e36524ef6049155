"""The public corpora that are recognised from their file names."""

from bhava.corpora.known import cremad, emodb, hindi, numbered

CORPORA = {
    corpus.source: corpus
    for corpus in (numbered.RAVDESS, emodb.CORPUS, cremad.CORPUS, numbered.BANGLASER, hindi.CORPUS)
}

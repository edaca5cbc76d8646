"""The adaptive fit from start to end."""

from itertools import combinations

import numpy as np

from sgfit.adaptive.blend import Jury
from sgfit.adaptive.candidates import Lattice, Rules
from sgfit.adaptive.detail import Run, boost
from sgfit.adaptive.monitor import Monitor
from sgfit.adaptive.sample import locate
from sgfit.adaptive.search import Search
from sgfit.adaptive.tuning import T
from sgfit.axes import axes_from_data, sample_of
from sgfit.data.training import Training
from sgfit.expansion import Expansion
from sgfit.model import Diagnostics, Model
import time
INFO = {}

def fit_adaptive(training: Training, rules: Rules, monitor=None) -> Model:
    monitor = Monitor()
    t0=time.process_time()
    raw = sample_of(training)
    axes = axes_from_data(training, raw)
    sample, lattice = locate(axes, raw), Lattice(axes, rules)
    n = len(sample.block)
    blocks = [sample.held_out_last(fold) for fold in sample.folds]
    trained = [n - (fold.stop - fold.start) for fold in sample.folds]
    held = [b.take(slice(t, None)) for b, t in zip(blocks, trained)]
    searches = [Search(lattice, b.take(slice(t)), monitor) for b, t in zip(blocks, trained)]
    for s in searches: s.run()
    t1=time.process_time()
    strict = [s.core for s in searches]
    plain = all(s.finished and s.core.posterior.freedom.sum() < T["plain"] * n for s in searches)
    bases = strict if plain else [s.small for s in searches]
    runs = [Run(lattice, c, s.core.subspaces, b, t, k) for k, (c, s, b, t) in enumerate(zip(bases, searches, blocks, trained))]
    losses = boost(runs, monitor)
    t2=time.process_time()
    stop = sample.folds[-1].stop
    jury = Jury(np.ones(stop) if sample.block.weight is None else sample.block.weight[:stop], sample.units[:stop])
    res = lambda es: np.concatenate([(h.y - e.evaluate(h.X, True))[:, 0] for e, h in zip(es, held)])
    E = [[c.expansion() for c in strict], [r.expansion() for r in runs]]
    R = [res(e) for e in E]
    loose = []
    if T["loose"] and not plain:
        for s in searches:
            s.strict = False; s.grow(); loose.append(s.core); s.strict = True
        E.append([c.expansion() for c in loose]); R.append(res(E[-1]))
    shares = jury.shares(R)
    blended = shares @ np.array(R)
    K = len(searches)
    mode = 0
    if jury.prefers(blended, R[0]) or (T["force"] and not plain):
        mode = 1
        parts = []
        for k, (run, h) in enumerate(zip(runs, held)):
            if shares[0]: parts.append((shares[0] / K, strict[k].with_rows(h).expansion()))
            if loose and shares[2]: parts.append((shares[2] / K, loose[k].with_rows(h).expansion()))
            if shares[1]:
                core, detail = run.replayed(int(len(losses) * T["more"]))
                parts += [(shares[1] / K, core.expansion()), (shares[1] / K, detail)]
        expansion = Expansion.sum(parts)
    else:
        searches[0].core = strict[0]
        searches[0].extend(blocks[0])
        expansion = searches[0].core.expansion()
    expansion = expansion.affine(sample.scale, sample.centre)
    INFO.update(t1=(t1-t0)*1e3, t2=(t2-t1)*1e3, N=strict[0].size, it=len(losses), sh=shares[1]*100, mode=mode*100, cost=expansion.core.row_cost)
    return Model(training.schema, expansion, diagnostics=Diagnostics(tuple(expansion.terms())[1:] if T["terms"] else ()))

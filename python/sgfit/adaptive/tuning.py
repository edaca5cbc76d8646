T = dict(kappa=0.5, refine=0.5, newterm=1.5, cap=1000, capn=1, short=150, shortn=.2, largest=256, rounds=40, stop=0.002, stopn=1e9, least=2, subterm=1.0, keep=0.6, keept=.8, mains=7, mstop=3, screen=0.5, robust=1.0,log=0,
 first=8192, regrow=0, cheap=150, double=.04, small=128, mult=8, loose=0, loosen=.5, force=0, more=1, terms=0, plain=.05, sig=2.5,
 nodes=4, minnodes=4096, maxq=4, total=1<<22, fresh=.3, own=.9, pool=40, same=.15, known=.5, lo=.4, even=.5, k=10, lam=10, rate=.07, patrows=2e6, pat=30, patk=1.25, iters=3000, tol=2e-4)

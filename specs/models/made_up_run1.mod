$PROBLEM Made-up oral study: one compartment, with values below the limit fitted by M3
; This run, its data and its estimates are made up. NONMEM never ran it.
$INPUT ID TIME AMT DV BLQ DOSE WT
$DATA ../../sample_data/made_up_oral_study.csv IGNORE=@
$SUBROUTINES ADVAN2 TRANS2

$PK
CL = THETA(1) * (WT/70)**0.75 * EXP(ETA(1))
V  = THETA(2) * (WT/70) * EXP(ETA(2))
KA = THETA(3) * EXP(ETA(3))
S2 = V

$ERROR
LLOQ  = 0.1
IPRED = F
W     = SQRT(THETA(4)**2 + (THETA(5)*IPRED)**2)
IF (BLQ.EQ.0) THEN
  F_FLAG = 0
  Y = IPRED + W*EPS(1)
ELSE
  F_FLAG = 1
  Y = PHI((LLOQ - IPRED)/W)
ENDIF

$THETA (0, 4) (0, 40) (0, 1) (0, 0.05) (0, 0.2)
$OMEGA BLOCK(2) 0.1 0.01 0.1
$OMEGA 0.2
$SIGMA 1 FIX
$ESTIMATION METHOD=CONDITIONAL INTERACTION LAPLACIAN

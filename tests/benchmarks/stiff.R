# stiff.R FOLDER REPLICATES: simulates the stiff workload in rxode2. It draws and summarises nothing.
# With 0 replicates it writes the typical prediction, at the tolerance that is timed and at a tight one.
args <- commandArgs(TRUE)
setwd(args[1])
replicates <- as.integer(args[2])
model <- rxode2::rxode2(paste(readLines("stiff.rx"), collapse = "\n"))
events <- read.csv("stiff.csv")[c("ID", "TIME", "AMT", "CMT", "EVID")]
variances <- unlist(read.csv("stiff-variances.csv"))
simulate <- function(rtol, ...) {
  rxode2::rxSolve(model, events = events, ..., cores = 2, rtol = rtol, atol = rtol / 1000, maxsteps = 1e6,
                  returnType = "data.frame")$f
}
if (replicates == 0) {
  typical <- data.frame(timed = simulate(1e-6, params = variances * 0), tight = simulate(1e-11, params = variances * 0))
  write.csv(typical, "stiff-typical.csv", row.names = FALSE)
} else {
  omega <- diag(variances)
  dimnames(omega) <- list(names(variances), names(variances))
  stopifnot(all(is.finite(simulate(1e-6, params = c(unused = 0), omega = omega, nStud = replicates))))
}

# Rscript grf.R FOLDER TARGET MAX_HARM PROPENSITY: from study.csv and new.csv, write chosen.csv.
# Two causal survival forests, a ratio rule on their out-of-bag predictions, and a normal bound.
suppressMessages(library(grf))
given <- commandArgs(trailingOnly = TRUE)
setwd(given[1])
study <- read.csv("study.csv")
new <- as.matrix(read.csv("new.csv"))
X <- as.matrix(study[colnames(new)])

started <- proc.time()
grow <- function(time, status, target) {
  causal_survival_forest(
    X, time, study$treatment, status,
    W.hat = as.numeric(given[4]), target = target, horizon = 1,
    failure.times = seq(0, 1, length.out = 51), num.trees = 500, num.threads = 1, seed = 1
  )
}
benefit <- grow(study$outcome_time, study$outcome, given[2])
safety <- grow(study$adverse_time, study$adverse, "survival.probability")

worth <- function(...) {
  gain <- predict(benefit, ...)$predictions
  ifelse(gain > 0, gain / pmax(-predict(safety, ...)$predictions, 1e-4), 0)
}
own <- worth()
harm <- -get_scores(safety)
cut <- Inf
for (lower in quantile(own[own > 0], seq(0.995, 0, by = -0.005))) {
  scores <- (own >= lower) * harm
  if (mean(scores) + qnorm(0.95) * sd(scores) / sqrt(length(scores)) > as.numeric(given[3])) break
  cut <- lower
}
seconds <- sum((proc.time() - started)[1:2])
write.csv(data.frame(treat = 1 * (worth(new) >= cut), seconds), "chosen.csv", row.names = FALSE)

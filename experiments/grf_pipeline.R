# A harm-limited policy from two of grf's causal forests. Run by grf_pipeline.py.
# Arguments: the folder of study.csv and people.csv, the limit, the seed, and the threads (0 for all).
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
limit <- as.numeric(arguments[2])
threads <- as.integer(arguments[4])
study <- read.csv(file.path(folder, "study.csv"))
people <- as.matrix(read.csv(file.path(folder, "people.csv")))
X <- as.matrix(study[colnames(people)])
invisible(loadNamespace("grf"))
started <- proc.time()[["elapsed"]]

forest <- function(response, propensity = NULL) {
  grf::causal_forest(
    X, response, study$treatment, W.hat = propensity, clusters = study[["clusters"]],
    num.trees = 500, seed = as.integer(arguments[3]), num.threads = if (threads > 0) threads
  )
}
benefit <- forest(study$outcome)
# A propensity of 0 or 1 would make a score infinite.
harm <- forest(study$adverse, pmin(pmax(benefit$W.hat, 0.02), 0.98))

# The floor ranks rows that look harmless by their benefit, and keeps the ratio's sign.
least_harm <- max(mean(abs(harm$predictions)) / 2, 1e-9)
priority <- function(gains, harms) as.vector(gains / pmax(harms, least_harm))
out_of_bag <- priority(benefit$predictions, harm$predictions)
scores <- grf::get_scores(harm)
units <- if (is.null(study[["clusters"]])) seq_along(scores) else study$clusters
lowest <- Inf
for (cut in c(quantile(out_of_bag[out_of_bag > 0], seq(0.995, 0.005, by = -0.005)), 0)) {
  terms <- scores * (out_of_bag > cut)
  error <- sqrt(sum(rowsum(terms - mean(terms), units)^2)) / length(terms)
  if (!isTRUE(mean(terms) + qnorm(0.95) * error <= limit)) break
  lowest <- cut
}
cat(proc.time()[["elapsed"]] - started, "\n")

gains <- predict(benefit, people, num.threads = if (threads > 0) threads)$predictions
harms <- predict(harm, people, num.threads = if (threads > 0) threads)$predictions
found <- data.frame(benefit = gains, chance = as.integer(priority(gains, harms) > lowest))
write.csv(found, file.path(folder, "found.csv"), row.names = FALSE)

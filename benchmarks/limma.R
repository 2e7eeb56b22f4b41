# For each NAME.values and NAME.design in a folder, write to NAME.q limma's adjusted p-values under three settings,
# each followed by its seconds.
suppressMessages({ library(limma); library(edgeR) })
for (file in Sys.glob(file.path(commandArgs(TRUE)[1], "*.design"))) {
  samples <- read.csv(file)
  path <- sub("design$", "values", file)
  values <- matrix(readBin(path, "double", file.size(path) / 8), ncol = nrow(samples))
  design <- if (max(samples$pair) > 0) model.matrix(~ group + factor(pair), samples) else model.matrix(~group, samples)
  found <- c()
  for (setting in c("plain", "robust", "quantile")) {
    start <- Sys.time()
    kept <- rep(TRUE, nrow(values))
    method <- if (setting == "quantile") "quantile" else "none"
    if (samples$counts[1] == 1) {
      kept <- filterByExpr(values, group = samples$group)
      logs <- voom(calcNormFactors(DGEList(values[kept, ])), design, normalize.method = method)
    } else {
      logs <- normalizeBetweenArrays(values, method)
    }
    fit <- eBayes(lmFit(logs, design), trend = samples$counts[1] == 0, robust = setting == "robust")
    q <- rep(1, nrow(values))
    q[kept] <- p.adjust(fit$p.value[, 2], "BH")
    found <- c(found, q, as.numeric(Sys.time() - start, units = "secs"))
  }
  writeBin(found, sub("design$", "q", file))
}

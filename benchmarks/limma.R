# For each NAME.values and NAME.design in a folder, write limma's adjusted p-values to NAME.q.
suppressMessages({ library(limma); library(edgeR) })
for (file in Sys.glob(file.path(commandArgs(TRUE)[1], "*.design"))) {
  samples <- read.csv(file)
  path <- sub("design$", "values", file)
  values <- matrix(readBin(path, "double", file.size(path) / 8), ncol = nrow(samples))
  design <- if (max(samples$pair) > 0) model.matrix(~ group + factor(pair), samples) else model.matrix(~group, samples)
  kept <- rep(TRUE, nrow(values))
  if (samples$counts[1] == 1) {
    kept <- filterByExpr(values, group = samples$group)
    fit <- eBayes(lmFit(voom(calcNormFactors(DGEList(values[kept, ])), design), design))
  } else {
    fit <- eBayes(lmFit(values, design), trend = TRUE)
  }
  q <- rep(1, nrow(values))
  q[kept] <- p.adjust(fit$p.value[, 2], "BH")
  writeBin(q, sub("design$", "q", file))
}

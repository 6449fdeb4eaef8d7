# partykit's glmtree on the draws that `python -m benchmarks.treatment --save FOLDER` wrote.
#
#     Rscript benchmarks/glmtree.R FOLDER/one.csv er
#
# It is given the true prognosis as a covariate, and tests the treatment's coefficient alone.
suppressMessages(library(partykit))
given <- commandArgs(trailingOnly = TRUE)
draws <- read.csv(given[1])
true <- given[-1]

named <- function(table) {
  tree <- glmtree(
    y ~ arm + prognosis | age + meno + size + grade + nodes + pgr + er,
    data = table, family = binomial, parm = 2, maxdepth = 3
  )
  inner <- setdiff(nodeids(tree), nodeids(tree, terminal = TRUE))
  used <- unlist(nodeapply(tree, inner, function(node) varid_split(split_node(node))))
  columns <- sub("meno", "age", names(tree$data)[used])
  c(
    "any subgroup" = length(columns) > 0,
    "another column" = !all(columns %in% true),
    "true named" = length(true) > 0 && all(true %in% columns)
  )
}

cat(basename(given[1]), "\n")
print(round(100 * rowMeans(sapply(split(draws, draws$run), named)), 1))

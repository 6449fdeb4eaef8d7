# partykit's glmtree on the draws that `python -m benchmarks.treatment --save FOLDER` wrote.
#
#     Rscript benchmarks/glmtree.R FOLDER/pair.csv "I(arm - 0.5) + prognosis" er age
#
# The second argument is the model in each node, whose first term is tested; `prognosis` is the true
# one. With the arm centred, the test is of an interaction. With plain `arm` it also draws on the
# outcome of the treated alone, which is more powerful, and valid only if the prognosis is complete.
suppressMessages(library(partykit))
given <- commandArgs(trailingOnly = TRUE)
draws <- read.csv(given[1])
model <- as.formula(paste("y ~", given[2], "| age + meno + size + grade + nodes + pgr + er"))
true <- given[-(1:2)]

named <- function(table) {
  tree <- glmtree(model, data = table, family = binomial, parm = 2, maxdepth = 3)
  inner <- setdiff(nodeids(tree), nodeids(tree, terminal = TRUE))
  used <- unlist(nodeapply(tree, inner, function(node) varid_split(split_node(node))))
  columns <- sub("meno", "age", names(tree$data)[used])
  c(
    "any subgroup" = length(columns) > 0,
    "another column" = !all(columns %in% true),
    "true named" = length(true) > 0 && all(true %in% columns)
  )
}

cat(basename(given[1]), given[2], "\n")
print(round(100 * rowMeans(sapply(split(draws, draws$run), named)), 1))

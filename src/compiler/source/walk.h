/* Goes through a function's statements. C++ only. */
#pragma once

#include <clang/AST/Stmt.h>

/* Whether `test` takes `root` or anything in it. A long expression must not overflow the stack. */
template <typename Test> bool any_statement(const clang::Stmt *root, Test test)
{
    llvm::SmallVector<const clang::Stmt *, 64> left = {root};
    while (!left.empty()) {
        const clang::Stmt *statement = left.pop_back_val();
        if (!statement)
            continue;
        if (test(*statement))
            return true;
        for (const clang::Stmt *child : statement->children())
            left.push_back(child);
    }
    return false;
}

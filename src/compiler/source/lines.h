/* Tracking lines makes clang up to a third slower. This turns it off for each function in which no rule can need one.
 * C++ only. */
#pragma once

#include "compiler/source/interest.h"

#include <clang/AST/Mangle.h>
#include <clang/Frontend/CompilerInstance.h>

class LineSaver
{
  public:
    /* Whether lines are tracked for grapnel alone, in a compilation whose sites the source can foretell. */
    static bool suits(const clang::CompilerInstance &compiler, const interest &rules);

    LineSaver(const clang::CompilerInstance &compiler, interest &rules, clang::ASTNameGenerator &names);
    /* And all that it holds, before its code is generated. */
    void visit(clang::Decl *declaration);

  private:
    bool needs_lines(const clang::FunctionDecl &function);
    bool may_be_site(const clang::Stmt &statement);
    bool may_be_called(const clang::FunctionDecl &callee);
    bool may_inline(const clang::Stmt &statement) const;

    interest &rules;
    clang::ASTNameGenerator &names;
    const bool follows_inlining, takes_division, adds_calls;
    llvm::DenseMap<const clang::FunctionDecl *, bool> callees;
    llvm::DenseSet<const clang::Decl *> siteless; /* of those that are always inlined */
};

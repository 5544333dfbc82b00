#include "compiler/source/lines.h"

#include "compiler/source/walk.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/Builtins.h>

using namespace clang;

bool LineSaver::suits(const CompilerInstance &compiler, const interest &rules)
{
    const CodeGenOptions &code = compiler.getCodeGenOpts();
    const LangOptions &language = compiler.getLangOpts();
    auto action = compiler.getFrontendOpts().ProgramAction;
    bool is_ours = code.getDebugInfo() == decltype(code.getDebugInfo())::LocTrackingOnly &&
                   is_tracking_pattern(code.OptimizationRemark.Pattern.c_str()) &&
                   !code.OptimizationRemarkMissed.hasValidPattern() &&
                   !code.OptimizationRemarkAnalysis.hasValidPattern() && code.OptRecordFile.empty() &&
                   code.SampleProfileFile.empty() && code.CoverageNotesFile.empty() && code.CoverageDataFile.empty();
    /* Bitcode and precompiled headers may meet other rules later. */
    bool is_final = (action == frontend::EmitObj || action == frontend::EmitAssembly || code.PrepareForLTO) &&
                    !code.DisableLLVMPasses;
    bool is_plain = !language.ObjC && !language.OpenMP && !language.OpenCL && !language.CUDA && !language.Blocks;
    return is_ours && is_final && is_plain && !(code.OptimizationLevel && interest_follows_inlining(&rules));
}

LineSaver::LineSaver(const CompilerInstance &compiler, interest &rules, ASTNameGenerator &names)
    : rules(rules), names(names), follows_inlining(interest_follows_inlining(&rules)),
      takes_division(interest_in_division(&rules)),
      adds_calls(!compiler.getLangOpts().Sanitize.empty() || !compiler.getLangOpts().OverflowHandler.empty() ||
                 compiler.getCodeGenOpts().InstrumentFunctions)
{
}

/* Most builtins become instructions, but some call a helper under a name of its own. */
static bool may_call_helper(unsigned builtin, const Builtin::Context &builtins)
{
    static const unsigned plain[] = {Builtin::BI__builtin_unreachable, Builtin::BI__builtin_trap,
                                     Builtin::BI__builtin_va_start,    Builtin::BI__builtin_va_end,
                                     Builtin::BI__builtin_va_copy,     Builtin::BI__builtin_assume};
    return builtin && !builtins.isLibFunction(builtin) && !builtins.isPredefinedLibFunction(builtin) &&
           !builtins.isConst(builtin) && !llvm::is_contained(plain, builtin);
}

bool LineSaver::may_be_called(const FunctionDecl &callee)
{
    /* What is only named, as in sizeof, need not have a symbol. */
    if (!callee.isUsed())
        return true;
    auto [known, is_new] = callees.try_emplace(&callee, true);
    if (is_new && !callee.isMultiVersion() && !callee.hasAttr<WeakRefAttr>() &&
        !may_call_helper(callee.getBuiltinID(), callee.getASTContext().BuiltinInfo)) {
        std::string symbol = names.getName(&callee);
        StringRef called = symbol;
        called.consume_front("__builtin_");
        known->second = interest_in_call(&rules, called.data()) || (takes_division && called.contains("fmod"));
    }
    return known->second;
}

/* A library does the arithmetic of some, and the sizes of arrays are code that no statement holds. */
static bool hides_code(QualType type)
{
    return !type.isNull() && (type->isVariablyModifiedType() || type->isAnyComplexType() || type->isAtomicType() ||
                              type->isMemberFunctionPointerType());
}

static bool declares_hidden_code(const Decl *declaration)
{
    if (const auto *name = dyn_cast<TypedefNameDecl>(declaration))
        return hides_code(name->getUnderlyingType());
    const auto *variable = dyn_cast<VarDecl>(declaration);
    const auto *parameter = dyn_cast<ParmVarDecl>(declaration);
    return variable && (variable->hasAttr<CleanupAttr>() || isa<DecompositionDecl>(variable) ||
                        variable->getType().isDestructedType() ||
                        (variable->isStaticLocal() && variable->getASTContext().getLangOpts().CPlusPlus) ||
                        hides_code(parameter ? parameter->getOriginalType() : variable->getType()));
}

static const ValueDecl *mentioned(const Stmt &statement)
{
    if (const auto *name = dyn_cast<DeclRefExpr>(&statement))
        return name->getDecl();
    const auto *member = dyn_cast<MemberExpr>(&statement);
    return member ? member->getMemberDecl() : nullptr;
}

/* clang calls straight through a constant pointer to a function, and C++ may reach a thread's variable by a call. */
static bool mentions_hidden_code(const ValueDecl &declaration)
{
    if (const auto *method = dyn_cast<CXXMethodDecl>(&declaration))
        return method->isVirtual() || isa<CXXDestructorDecl>(method);
    const auto *variable = dyn_cast<VarDecl>(&declaration);
    if (!variable)
        return false;
    QualType type = variable->getType().getNonReferenceType();
    return variable->getTLSKind() == VarDecl::TLS_Dynamic || type->isFunctionType() ||
           (type.isConstQualified() && (type->isFunctionPointerType() || type->isVoidPointerType()));
}

/* Whether clang may make calls or atomic operations of it that name no function in the source. */
static bool hides_code(const Stmt &statement)
{
    if (const auto *declarations = dyn_cast<DeclStmt>(&statement))
        return llvm::any_of(declarations->decls(), declares_hidden_code);
    if (isa<AtomicExpr, CXXConstructExpr, CXXBindTemporaryExpr, CXXNewExpr, CXXDeleteExpr, CXXThrowExpr, CXXTryStmt,
            CXXTypeidExpr, CXXDynamicCastExpr, CXXDefaultArgExpr, CXXDefaultInitExpr, ExprWithCleanups>(statement))
        return true;
    const auto *expression = dyn_cast<Expr>(&statement);
    const ValueDecl *declaration = mentioned(statement);
    const auto *list = dyn_cast<InitListExpr>(&statement);
    return (expression && hides_code(expression->getType())) || (declaration && mentions_hidden_code(*declaration)) ||
           (list && list->hasArrayFiller() && !isa<ImplicitValueInitExpr>(list->getArrayFiller()));
}

static bool divides(const BinaryOperator &operation)
{
    auto kind = operation.getOpcode();
    return kind == BO_Div || kind == BO_DivAssign || kind == BO_Rem || kind == BO_RemAssign ||
           (kind == BO_Sub && operation.getRHS()->getType()->isPointerType());
}

/* Any mention of a function counts, as clang sees through casts. */
bool LineSaver::may_be_site(const Stmt &statement)
{
    if (const auto *callee = dyn_cast_or_null<FunctionDecl>(mentioned(statement)))
        return may_be_called(*callee);
    if (const auto *operation = dyn_cast<BinaryOperator>(&statement))
        return takes_division && divides(*operation);
    const auto *call = dyn_cast<CallExpr>(&statement);
    return call && !call->getDirectCallee(); /* clang may yet find a constant there */
}

/* Without optimisation, only what is forced gets inlined. */
bool LineSaver::may_inline(const Stmt &statement) const
{
    if (const auto *marked = dyn_cast<AttributedStmt>(&statement))
        return hasSpecificAttr<AlwaysInlineAttr>(marked->getAttrs());
    const auto *callee = dyn_cast_or_null<FunctionDecl>(mentioned(statement));
    return callee && callee->hasAttr<AlwaysInlineAttr>() && !siteless.count(callee->getCanonicalDecl());
}

bool LineSaver::needs_lines(const FunctionDecl &function)
{
    line_need need = interest_in_function(&rules, names.getName(&function).c_str());
    if (need == LINES_UNNEEDED && !follows_inlining)
        return false;
    const auto *type = function.getType()->getAs<FunctionProtoType>();
    if (need == LINES_NEEDED || adds_calls || function.hasAttr<FlattenAttr>() || (type && type->hasExceptionSpec()) ||
        llvm::any_of(function.parameters(), declares_hidden_code))
        return true;
    return any_statement(function.getBody(), [&](const Stmt &statement) {
        return hides_code(statement) || (need == LINES_PERHAPS && may_be_site(statement)) ||
               (follows_inlining && may_inline(statement));
    });
}

/* Those that become one symbol. Naming C++'s inline functions, mostly unused, would cost more than it saves. */
static bool is_simple(const FunctionDecl &function)
{
    const auto *method = dyn_cast<CXXMethodDecl>(&function);
    return function.doesThisDeclarationHaveABody() && !function.isMultiVersion() && !function.isTemplated() &&
           !function.isTemplateInstantiation() && !function.isDefaulted() &&
           !(function.isInlined() && function.getASTContext().getLangOpts().CPlusPlus) &&
           !isa<CXXConstructorDecl, CXXDestructorDecl>(function) && !(method && method->isVirtual()) &&
           !isa_and_nonnull<CoroutineBodyStmt>(function.getBody());
}

void LineSaver::visit(Decl *declaration)
{
    if (isa<NamespaceDecl, LinkageSpecDecl>(declaration))
        for (Decl *inner : cast<DeclContext>(declaration)->decls())
            visit(inner);
    auto *function = dyn_cast<FunctionDecl>(declaration);
    if (!function || !is_simple(*function) || needs_lines(*function))
        return;
    /* Its code may yet become a site in another function. */
    if (follows_inlining && function->hasAttr<AlwaysInlineAttr>())
        siteless.insert(function->getCanonicalDecl());
    else
        function->addAttr(NoDebugAttr::CreateImplicit(function->getASTContext()));
}

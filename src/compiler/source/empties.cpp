#include "compiler/source/empties.h"

#include "compiler/source/walk.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>

using namespace clang;

bool EmptyFinder::is_dropped(QualType type) const
{
    if (const ConstantArrayType *array = context.getAsConstantArrayType(type))
        return array->getSize() == 0 || is_dropped(array->getElementType());
    const RecordDecl *record = type->getAsRecordDecl();
    if (!record || !(record = record->getDefinition()) || !record->canPassInRegisters())
        return false;
    if (const auto *derived = dyn_cast<CXXRecordDecl>(record))
        for (const CXXBaseSpecifier &base : derived->bases())
            if (!is_dropped(base.getType()))
                return false;
    return llvm::all_of(record->fields(), [&](const FieldDecl *field) {
        return (field->isBitField() && !field->getDeclName()) || is_dropped(field->getType());
    });
}

void EmptyFinder::visit_parameters(const FunctionDecl &function)
{
    const auto *method = dyn_cast<CXXMethodDecl>(&function);
    for (unsigned i = 0; i < function.getNumParams(); i++)
        if (is_dropped(function.getParamDecl(i)->getType()))
            direct.emplace(&function, i + (method && method->isInstance()));
}

void EmptyFinder::visit_call(const CallExpr &call, const FunctionDecl *caller)
{
    auto empty = llvm::find_if(call.arguments(), [&](const Expr *argument) {
        return argument && argument->isPRValue() && is_dropped(argument->getType());
    });
    if (empty == call.arg_end() || call.isInstantiationDependent())
        return;
    unsigned number = std::distance(call.arg_begin(), empty) + isa<CXXMemberCallExpr>(call);
    const FunctionDecl *callee = call.getDirectCallee();
    const auto *method = dyn_cast_or_null<CXXMethodDecl>(callee);
    if (!callee || (method && method->isVirtual())) {
        bool has_name = caller && !context.getLangOpts().CPlusPlus;
        indirect.insert((has_name ? names.getName(caller) : "") + "\t\t" + std::to_string(number));
    }
    /* clang sees through casts and constant pointers. */
    Expr::EvalResult target;
    if (!callee && call.getCallee()->getType()->isPointerType() &&
        call.getCallee()->EvaluateAsRValue(target, context) && target.Val.isLValue())
        callee = dyn_cast_or_null<FunctionDecl>(target.Val.getLValueBase().dyn_cast<const ValueDecl *>());
    if (callee)
        direct.emplace(callee, number);
}

void EmptyFinder::visit_code(const Stmt *code, const FunctionDecl *caller)
{
    any_statement(code, [&](const Stmt &statement) {
        const FunctionDecl *used = nullptr;
        if (const auto *call = dyn_cast<CallExpr>(&statement)) {
            visit_call(*call, caller);
            used = call->getDirectCallee();
        } else if (const auto *construction = dyn_cast<CXXConstructExpr>(&statement)) {
            used = construction->getConstructor();
            visit_parameters(*used);
        } else if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(&statement)) {
            visit_code(argument->getExpr(), caller);
        } else if (const auto *initialiser = dyn_cast<CXXDefaultInitExpr>(&statement)) {
            visit_code(initialiser->getExpr(), caller);
        }
        /* clang announces neither what it makes itself nor what a precompiled header holds. */
        if (used && (used->isFromASTFile() || used->isDefaulted()) && used->hasBody(used))
            left.push_back(used);
        return false;
    });
}

void EmptyFinder::visit_function(const FunctionDecl &function)
{
    if (!function.doesThisDeclarationHaveABody() || !seen.insert(&function).second)
        return;
    visit_parameters(function);
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(&function))
        for (const CXXCtorInitializer *initialiser : constructor->inits())
            visit_code(initialiser->getInit(), &function);
    visit_code(function.getBody(), &function);
}

void EmptyFinder::visit(const Decl *declaration)
{
    for (left.push_back(declaration); !left.empty();) {
        const Decl *next = left.back();
        left.pop_back();
        if (next->isTemplated() || next->isInvalidDecl())
            continue;
        if (const auto *function = dyn_cast<FunctionDecl>(next))
            visit_function(*function);
        else if (const auto *variable = dyn_cast<VarDecl>(next))
            visit_code(variable->getInit(), nullptr);
        else if (const auto *holder = dyn_cast<DeclContext>(next))
            left.insert(left.end(), holder->decls_begin(), holder->decls_end());
    }
}

std::vector<std::string> EmptyFinder::symbols_of(const FunctionDecl &function) const
{
    /* What is only named, as in sizeof, need not have a symbol. */
    if (!function.isUsed() && (function.isInlined() || !function.isDefined()) && context.getLangOpts().CPlusPlus)
        return {};
    if (const auto *alias = function.getAttr<AliasAttr>(); alias && function.hasAttr<WeakRefAttr>())
        return {alias->getAliasee().str()};
    return isa<CXXConstructorDecl>(function) ? names.getAllManglings(&function) : std::vector{names.getName(&function)};
}

std::string EmptyFinder::notes() const
{
    std::string text = "\n";
    for (const std::string &line : indirect)
        text += line + "\n";
    for (auto [function, number] : direct)
        for (const std::string &symbol : symbols_of(*function))
            text += "\t" + symbol + "\t" + std::to_string(number) + "\n";
    return text;
}
